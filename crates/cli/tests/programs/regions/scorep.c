/* Score-P's user macros, with and without their semicolons. It builds as C and as C++. */
#include <scorep/SCOREP_User.h>
#include <stdio.h>

SCOREP_USER_GLOBAL_REGION_DEFINE(whole)
SCOREP_USER_METRIC_GLOBAL(residual)

static void step(int turn) {
    SCOREP_USER_REGION_DEFINE(loop)
    SCOREP_USER_FUNC_BEGIN();
    SCOREP_USER_REGION_BEGIN(loop, turn ? "renamed" : "loop", SCOREP_USER_REGION_TYPE_LOOP)
    SCOREP_USER_PARAMETER_INT64("turn", turn)
    SCOREP_USER_METRIC_DOUBLE(residual, 0.5 / (turn + 1));
    SCOREP_USER_REGION_END(loop)
    SCOREP_USER_FUNC_END();
    (void)turn;
}

int main(void) {
    SCOREP_USER_METRIC_INIT(residual, "residual", "m", SCOREP_USER_METRIC_TYPE_DOUBLE,
                            SCOREP_USER_METRIC_CONTEXT_GLOBAL)
    SCOREP_USER_REGION_INIT(whole, "whole", SCOREP_USER_REGION_TYPE_PHASE)
    SCOREP_USER_REGION_ENTER(whole)
    step(0);
    step(1);
    {
#ifdef __cplusplus
        SCOREP_USER_REGION("named", SCOREP_USER_REGION_TYPE_COMMON)
#else
        SCOREP_USER_REGION_BY_NAME_BEGIN("named", SCOREP_USER_REGION_TYPE_COMMON)
        SCOREP_USER_REGION_BY_NAME_END("named")
#endif
    }
    SCOREP_USER_REGION_END(whole)
    SCOREP_RECORDING_OFF()
    step(2);
    printf("%d", SCOREP_RECORDING_ENABLED());
    SCOREP_RECORDING_ON()
    return 0;
}
