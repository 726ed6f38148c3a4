/** Spends 600 ms in one method, and 200 ms in a recursion that is all calls and returns. */
final class Hot {
    private static volatile long sink;

    private Hot() { }

    private static long mix(long value) {
        return value * value % 1_000_003 * value % 1_000_033 * value % 1_000_037; // hottest
    }

    static long churn(long seed) {
        long value = seed;
        for (int step = 0; step < 50_000; step++) {
            value = mix(value + 2);
        }
        return value;
    }

    private static long fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    static void heavy(Clock clock) {
        while (clock.isRunning()) {
            sink += churn(sink);
        }
    }

    private static void light(Clock clock) {
        while (clock.isRunning()) {
            sink += fib(24);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        heavy(new Clock(600));
        light(new Clock(200));
        System.out.println("done");
        if (arguments.length > 0) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
            Thread.currentThread().setName("the main thread, after its work");
            System.out.println("ready");
            Thread.sleep(600_000);
        }
    }
}
