/** Three tiny methods call one another in a ring, so a frame that is skipped or made up shows. */
final class Ring {
    private static volatile long sink;

    private Ring() { }

    private static long first(int depth) {
        return depth == 0 ? 1 : second(depth - 1, 2, 3.0) + 1;
    }

    private static long second(int depth, long wide, double real) {
        return depth == 0 ? wide : third(depth - 1) + (long) real;
    }

    private static long third(int depth) {
        return depth == 0 ? 3 : first(depth - 1) + 1;
    }

    public static void main(String[] arguments) {
        for (Clock clock = new Clock(300); clock.isRunning();) {
            for (int round = 0; round < 5000; round++) {
                sink += first(round % 11);
            }
        }
    }
}
