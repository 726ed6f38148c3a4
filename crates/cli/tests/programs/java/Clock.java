import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** A deadline on the calling thread's CPU clock, which other load on the machine does not move. */
final class Clock {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private final long endNs;

    Clock(long ms) {
        endNs = THREADS.getCurrentThreadCpuTime() + ms * 1_000_000;
    }

    boolean isRunning() {
        return THREADS.getCurrentThreadCpuTime() < endNs;
    }
}
