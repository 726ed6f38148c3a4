import java.lang.management.ManagementFactory;

/** Works up to 200 frames deep once it is warm, and prints what timed.h does. */
final class Stacks {
    private Stacks() { }

    private static long fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    private static long descend(int depth) {
        return depth == 0 ? fib(20) : descend(depth - 1) + depth;
    }

    private static long work(int rounds) {
        long sum = 0;
        for (int round = 0; round < rounds; round++) {
            sum += descend(round % 180);
        }
        return sum;
    }

    public static void main(String[] arguments) {
        int rounds = Integer.parseInt(arguments[0]);
        work(rounds / 5);
        long startCpuNs = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        long startNs = System.nanoTime();
        long result = work(rounds);
        long wallNs = System.nanoTime() - startNs;
        long cpuNs = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - startCpuNs;
        System.out.println(result + " " + wallNs + " " + cpuNs);
    }
}
