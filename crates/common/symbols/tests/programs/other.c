#include "../programs/shared.h"

/* Taking its address gives `leaf` a copy here, while main.c only inlines it. */
void (*other(void))(int) {
    return leaf;
}
