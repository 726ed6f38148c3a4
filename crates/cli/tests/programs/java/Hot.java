import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Spends 600 ms in one method, and 200 ms in a recursion that is all calls and returns. */
final class Hot {
    private static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    private static volatile long sink;

    private Hot() { }

    private static long churn(long seed) {
        long value = seed;
        for (int step = 0; step < 100_000; step++) { value = value * value % 1_000_003 + step; } // hot line
        return value;
    }

    private static long fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    private static void heavy(long endNs) {
        while (CLOCK.getCurrentThreadCpuTime() < endNs) {
            sink += churn(sink);
        }
    }

    private static void light(long endNs) {
        while (CLOCK.getCurrentThreadCpuTime() < endNs) {
            sink += fib(24);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        heavy(CLOCK.getCurrentThreadCpuTime() + 600_000_000L);
        light(CLOCK.getCurrentThreadCpuTime() + 200_000_000L);
        System.out.println("done");
        if (arguments.length > 0) {
            Thread.sleep(600_000);
        }
    }
}
