package deniable.host;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeoutException;

/** A daemon thread that does jobs in order. It starts with its first job. */
final class Worker implements ThreadFactory {
    private final ScheduledThreadPoolExecutor jobs = new ScheduledThreadPoolExecutor(1, this);

    Worker() {
        jobs.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
        jobs.setRemoveOnCancelPolicy(true);
    }

    @Override
    public Thread newThread(Runnable work) {
        Thread thread = new Thread(work, "deniable");
        thread.setDaemon(true);
        return thread;
    }

    <T> Future<T> after(long millis, Callable<T> job) {
        try {
            return jobs.schedule(job, millis, MILLISECONDS);
        } catch (RejectedExecutionException stopped) {
            return CompletableFuture.completedFuture(null);
        }
    }

    /** Jobs that are due still run. */
    void stop() {
        jobs.shutdown();
    }

    /** The job's result, or null if the deadline in {@code System.nanoTime} comes first. */
    static <T> T await(Future<T> job, long deadline) {
        try {
            return job.get(deadline - System.nanoTime(), NANOSECONDS);
        } catch (InterruptedException error) {
            Thread.currentThread().interrupt();
            return null;
        } catch (ExecutionException | TimeoutException error) {
            return null;
        }
    }
}
