// Scope guards that an exception leaves.
#include "../common.h"

#include <skewline.h>
#include <vt_user.h>

NOINLINE void fail(unsigned id) {
    VT_TRACER(id)
    {
        VT_TRACER("by name");
        throw 1;
    }
}

int main() {
    const skewline::Region whole("whole");
    const unsigned id = VT_USER_DEF("by id", "group", __FILE__, __LINE__);
    for (int round = 0; round < 2; round++) {
        try {
            const skewline::Region attempt("attempt");
            fail(id);
        } catch (int) {
            skewline_mark("caught");
        }
    }
}
