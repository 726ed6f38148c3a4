import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/** Has a large heap collected ten times, and prints the JVM's own count and milliseconds. */
final class Garbage {
    private static final Object[] KEPT = new Object[1_000_000];

    private Garbage() { }

    private static void collect() {
        System.gc();
    }

    public static void main(String[] arguments) {
        for (int index = 0; index < KEPT.length; index++) {
            KEPT[index] = new int[2];
        }
        for (int round = 0; round < 10; round++) {
            collect();
        }
        long count = 0;
        long ms = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            count += collector.getCollectionCount();
            ms += collector.getCollectionTime();
        }
        System.out.println(count + " " + ms);
    }
}
