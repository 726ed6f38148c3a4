/* Written for VampirTrace, in C89. Prints what VT_IS_ON says while recording is off. */
#include <pthread.h>
#include <stdio.h>
#include <vt_user.h>

static void *other(void *unused) {
    VT_USER_START("other thread");
    VT_USER_END("other thread");
    return unused;
}

int main(void) {
    pthread_t thread;
    unsigned group = VT_COUNT_GROUP_DEF("loop");
    unsigned ids[6];
    ids[0] = VT_COUNT_DEF("signed", "#", VT_COUNT_TYPE_SIGNED, group);
    ids[1] = VT_COUNT_DEF("unsigned", "B", VT_COUNT_TYPE_UNSIGNED, group);
    ids[2] = VT_COUNT_DEF("float", "W", VT_COUNT_TYPE_FLOAT, VT_COUNT_DEFGROUP);
    ids[3] = VT_COUNT_DEF("double", "s", VT_COUNT_TYPE_DOUBLE, VT_COUNT_DEFGROUP);
    ids[4] = VT_USER_DEF("by id", NULL, __FILE__, __LINE__);
    ids[5] = VT_MARKER_DEF("hint", VT_MARKER_TYPE_HINT);
    (void)ids;
    (void)group;
    VT_USER_START("by name");
    VT_USER_START2(ids[4]);
    VT_COUNT_SIGNED_VAL(ids[0], -1);
    VT_COUNT_UNSIGNED_VAL(ids[1], 2);
    VT_COUNT_FLOAT_VAL(ids[2], 0.5F);
    VT_COUNT_DOUBLE_VAL(ids[3], 0.1);
    VT_MARKER(ids[5], "text");
    VT_USER_END2(ids[4]);
    VT_USER_END("by name");
    VT_OFF();
    printf("%d", VT_IS_ON());
    VT_USER_START("off");
    if (pthread_create(&thread, NULL, other, NULL) != 0 || pthread_join(thread, NULL) != 0) {
        return 1;
    }
    VT_USER_END("off");
    VT_ON();
    VT_BUFFER_FLUSH();
    return !VT_IS_ON();
}
