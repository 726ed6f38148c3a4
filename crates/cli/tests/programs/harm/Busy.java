import java.util.stream.LongStream;

/** Uses threads, the collector, a child, and the faults by which a JVM finds nulls and full stacks. */
final class Busy {
    private Busy() {}

    private static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    public static void main(String[] words) throws Exception {
        var texts = LongStream.range(0, 2_000_000).parallel().mapToObj(Long::toString);
        System.out.println(texts.mapToLong(String::length).sum());
        try {
            System.out.println(descend(0));
        } catch (StackOverflowError error) {
            System.out.println("overflow");
        }
        try {
            System.out.println(System.getProperty("absent").length());
        } catch (NullPointerException error) {
            System.err.println("null");
        }
        System.exit(new ProcessBuilder("sh", "-c", "exit 7").inheritIO().start().waitFor());
    }
}
