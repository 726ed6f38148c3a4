/** Called by host.c, which it calls in turn. */
final class Guest {
    private Guest() { }

    private static native void visit();

    static void outer() {
        visit();
    }

    static void inner() {
        Hot.heavy(new Clock(200));
    }
}
