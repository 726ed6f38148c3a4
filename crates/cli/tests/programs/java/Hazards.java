import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Paths;
import java.util.function.LongUnaryOperator;

/** Does what makes a JVM take signals, rewrite its frames, run its stubs and unload code. */
final class Hazards {
    private static final LongUnaryOperator[] KINDS = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x - 7};
    private static volatile long sink;

    private Hazards() { }

    private static int length(int[] array) {
        return array.length;
    }

    private static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    private static int faults() {
        int caught = 0;
        for (int round = 0; round < 300_000; round++) {
            try {
                sink += length(round % 30_000 == 29_999 ? null : new int[1]);
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        for (int round = 0; round < 10; round++) {
            try {
                descend(0);
            } catch (StackOverflowError expected) {
                caught++;
            }
        }
        return caught;
    }

    /** Each further kind makes the compiled loop wrong, and at last the calls go through a table. */
    private static void dispatch() {
        for (int kinds = 1; kinds <= KINDS.length; kinds++) {
            for (Clock clock = new Clock(60); clock.isRunning();) {
                long value = 0;
                for (int step = 0; step < 50_000; step++) {
                    value = KINDS[step % kinds].applyAsLong(value);
                }
                sink += value;
            }
        }
    }

    private static void copy() {
        long[] large = new long[1 << 20];
        for (Clock clock = new Clock(200); clock.isRunning();) {
            for (int round = 0; round < 2000; round++) {
                System.arraycopy(large, 0, large, 4096, 1024 + round);
            }
        }
    }

    private static void reload() throws Exception {
        URL[] here = {Paths.get("").toUri().toURL()};
        for (int round = 0; round < 10; round++) {
            try (URLClassLoader loader = new URLClassLoader(here, null)) {
                Method churn = loader.loadClass("Hot").getDeclaredMethod("churn", long.class);
                churn.setAccessible(true);
                for (Clock clock = new Clock(15); clock.isRunning();) {
                    sink += (Long) churn.invoke(null, sink);
                }
            }
            System.gc();
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length == 0) {
            dispatch();
            copy();
            reload();
        }
        System.out.println(faults());
    }
}
