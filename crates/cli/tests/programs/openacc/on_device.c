// What a compiler would make of a program for device.c.
void device_kernels(int queue, int is_short);
void device_rest(void);

int main(void) {
    for (volatile int round = 0; round < 3; round++) {
        device_kernels(round == 0 ? 1 : 2, 0);
    }
    device_kernels(5, 1); // short
    device_rest();        // rest
}
