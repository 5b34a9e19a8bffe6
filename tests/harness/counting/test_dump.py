import pytest

from benchgate.harness.counting.dump import read_dump

DUMP = """# callgrind format
version: 1
cmd:  python 12 34
positions: line
events: Ir
summary: 1000

ob=(1) /my project/libwork.so
fl=(1) work.cpp
fn=(1) work(int, char const*)
10 100
fi=(2) inline.h
+3 20
fe=(1)
cob=(2) /lib/libc.so.6
cfn=(2) malloc
calls=1 5
* 700
-1 30
cob=(2)
cfn=(4) memset
calls=1 0
* 40
cfn=(5) 0x0000000000001040
calls=1 0
* 7

fn=(5)
0 7

fn=(6) free_list_size
0 3

ob=(2)
fn=(2)
5 200
cfn=(3) 0x00000000000a1b2c
calls=1 0
* 500

fn=(3)
0 500

fn=(4)
0 40

totals: 900
"""


def test_a_function_has_its_own_lines_and_not_what_it_calls():
    assert read_dump(DUMP)[0]["work(int, char const*)"] == 150


def test_the_allocator_is_apart_with_its_stripped_helpers_and_nothing_else():
    own, allocator = read_dump(DUMP)
    assert allocator == 700
    assert (own["memset"], own["free_list_size"]) == (40, 3)


def test_code_without_a_name_goes_by_its_library_and_not_by_address_or_checkout():
    assert read_dump(DUMP)[0]["(unnamed in libwork.so)"] == 7


@pytest.mark.parametrize("text", ["", DUMP[:-60], DUMP.replace("0 40\n", "")])
def test_a_file_that_was_cut_short_gives_no_count(text):
    with pytest.raises(ValueError, match="does not add up"):
        read_dump(text)
