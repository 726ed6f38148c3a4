import java.util.concurrent.Semaphore;

/** One thread holds a monitor for 300 ms of work while another wants it. Prints how long that waited. */
final class Locks {
    private static final Object LEDGER = new Object();

    private Locks() { }

    private static void hold(Semaphore held) {
        synchronized (LEDGER) {
            held.release();
            Hot.heavy(new Clock(300));
        }
    }

    private static long want() {
        long startNs = System.nanoTime();
        synchronized (LEDGER) {
            return System.nanoTime() - startNs;
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Semaphore held = new Semaphore(0);
        Thread holder = new Thread(() -> hold(held), "the holder of the ledger");
        holder.start();
        held.acquire();
        System.out.println(want() / 1_000_000);
        holder.join();
    }
}
