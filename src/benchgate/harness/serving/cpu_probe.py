"""Importing this has Inductor find out which vector instructions work, so that no fork need.

That takes half a second, under a lock for which the two sides would queue in every round.
"""

from torch._inductor.cpu_vec_isa import valid_vec_isa_list

valid_vec_isa_list()
# Each probe keeps its answer. The list depends on settings that a case may yet change.
valid_vec_isa_list.cache_clear()
