#include <stdio.h>

int (*volatile pointer)(const char *);

int main(void) {
    pointer = puts;
    return getchar() + puts("");
}
