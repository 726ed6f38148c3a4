/** Makes a known number of calls, some of which an exception leaves. */
final class Calls {
    private Calls() { }

    private static int add(int value) {
        return value + 1;
    }

    private static double add(double value) {
        return value + 1;
    }

    private static void fail() {
        throw new IllegalStateException();
    }

    private static void skipped() {
        fail();
    }

    private static void step() {
        try {
            skipped();
        } catch (IllegalStateException expected) {
            add(add(1) + add(1.0));
        }
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 20_000; round++) {
            step();
        }
    }
}
