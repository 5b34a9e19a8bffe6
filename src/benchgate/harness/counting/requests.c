/* Callgrind's requests are macros, which ctypes cannot call. */
#include <valgrind/callgrind.h>

int running(void) { return RUNNING_ON_VALGRIND; }
void instrument(void) { CALLGRIND_START_INSTRUMENTATION; }
void toggle(void) { CALLGRIND_TOGGLE_COLLECT; }
void dump(void) { CALLGRIND_DUMP_STATS; }
