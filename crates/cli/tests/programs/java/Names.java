import java.lang.management.ManagementFactory;
import java.util.concurrent.Semaphore;

/** Gives threads long names in each way that Java has, and prints the JVM's options. */
final class Names {
    private Names() { }

    public static void main(String[] arguments) throws InterruptedException {
        Semaphore gate = new Semaphore(0);
        Semaphore started = new Semaphore(0);
        Thread[] threads = {
            new Thread(() -> { }, "named at birth, caf\u00e9 \ud83d\ude00"),
            new Thread(() -> Thread.currentThread().setName("renamed by the thread itself")),
            new Thread(() -> {
                started.release();
                gate.acquireUninterruptibly();
            }),
        };
        for (Thread thread : threads) {
            thread.start();
        }
        started.acquire();
        threads[2].setName("renamed by another thread");
        gate.release();
        for (Thread thread : threads) {
            thread.join();
        }
        for (int count = 0; count < 100; count++) {
            Thread daemon = new Thread(gate::acquireUninterruptibly);
            daemon.setDaemon(true);
            daemon.start();
        }
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
    }
}
