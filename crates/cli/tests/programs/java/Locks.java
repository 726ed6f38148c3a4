import java.util.concurrent.Semaphore;

/** Contends for monitors. Prints the nanoseconds that each scenario waited, or deadlocks if asked to. */
final class Locks {
    private static final Object TRUTH = new Object();
    private static final Object JOURNAL = new Object();

    private Locks() { }

    private static void awaitBlocked(Thread thread) {
        while (thread.getState() != Thread.State.BLOCKED) {
            Thread.yield();
        }
    }

    private static void hold(Semaphore held) {
        synchronized (TRUTH) {
            held.release();
            Hot.heavy(new Clock(300));
        }
    }

    private static long want() {
        long startNs = System.nanoTime();
        synchronized (TRUTH) {
            return System.nanoTime() - startNs;
        }
    }

    private static long pause() throws InterruptedException {
        long startNs = System.nanoTime();
        synchronized (JOURNAL) {
            JOURNAL.wait(200);
        }
        return System.nanoTime() - startNs;
    }

    private static void embrace(Object first, Object second, Semaphore own, Semaphore other) {
        synchronized (first) {
            own.release();
            other.acquireUninterruptibly();
            synchronized (second) {
                System.out.println("no deadlock");
            }
        }
    }

    private static void deadlock() throws InterruptedException {
        Semaphore left = new Semaphore(0);
        Semaphore right = new Semaphore(0);
        Thread[] threads = {
            new Thread(() -> embrace(TRUTH, JOURNAL, left, right)),
            new Thread(() -> embrace(JOURNAL, TRUTH, right, left)),
        };
        for (Thread thread : threads) {
            thread.start();
        }
        for (Thread thread : threads) {
            awaitBlocked(thread);
        }
        Thread.sleep(300);
        System.out.println("ready");
    }

    public static void main(String[] arguments) throws InterruptedException {
        if (arguments.length > 0) {
            deadlock();
            return;
        }
        // The first round finds the lock in the holder's frame, and the second in a monitor.
        for (int round = 0; round < 2; round++) {
            Semaphore held = new Semaphore(0);
            new Thread(() -> hold(held), "the holder of round " + round).start();
            held.acquire();
            System.out.println(want());
        }
        System.out.println(pause());
    }
}
