extern volatile int sink;

static inline void leaf(int n) {
    sink += n;
}
