import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.cache.CuratorCache;
import org.apache.curator.framework.recipes.cache.PathChildrenCache;
import org.apache.curator.framework.recipes.cache.TreeCache;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.leader.LeaderSelector;
import org.apache.curator.framework.recipes.leader.LeaderSelectorListenerAdapter;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.retry.RetryForever;

/**
 * Runs Curator's recipes from several sessions. It prints "holding" when the caller should
 * break the ensemble, and goes on when it has read a line.
 */
@SuppressWarnings("deprecation") // HBase and Hadoop still use the older caches.
public class Recipes {
  static final List<CuratorFramework> clients = new ArrayList<>();

  public static void main(String[] args) {
    try {
      for (int i = 0; i < 4; i++) {
        CuratorFramework client = CuratorFrameworkFactory.newClient(args[0], 40_000, 40_000, new RetryForever(50));
        client.start();
        clients.add(client);
      }
      readWriteLock();
      leaderSelector();
      caches();
      mutexThroughFault();
      leaderLatch();
      System.out.println("passed");
      System.exit(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  static void demand(boolean holds, String what) {
    if (!holds) {
      throw new AssertionError(what);
    }
  }

  static void await(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(90);
    while (!condition.call()) {
      demand(System.nanoTime() < deadline, "timed out waiting for " + what);
      Thread.sleep(10);
    }
  }

  static void mutexThroughFault() throws Exception {
    clients.get(0).create().forPath("/counter", "0".getBytes());
    AtomicInteger holders = new AtomicInteger();
    AtomicInteger turns = new AtomicInteger();
    AtomicBoolean stop = new AtomicBoolean();
    List<Future<Void>> contenders = new ArrayList<>();
    for (CuratorFramework client : clients) {
      contenders.add(Executors.newSingleThreadExecutor().submit(() -> {
        InterProcessMutex lock = new InterProcessMutex(client, "/locks/mutex");
        while (!stop.get()) {
          lock.acquire();
          demand(holders.incrementAndGet() == 1, "two sessions hold the mutex");
          int count = Integer.parseInt(new String(client.getData().forPath("/counter")));
          demand(count == turns.get(), "the holder read " + count + " after " + turns + " turns");
          client.setData().forPath("/counter", String.valueOf(count + 1).getBytes());
          turns.incrementAndGet();
          holders.decrementAndGet();
          lock.release();
        }
        return null;
      }));
    }
    Callable<Boolean> broken = () -> contenders.stream().anyMatch(Future::isDone);
    await("turns at the mutex", () -> turns.get() > 100 || broken.call());
    System.out.println("holding");
    new BufferedReader(new InputStreamReader(System.in)).readLine();
    int before = turns.get();
    await("turns after the fault", () -> turns.get() > before + 100 || broken.call());
    stop.set(true);
    for (Future<Void> contender : contenders) {
      contender.get(90, TimeUnit.SECONDS);
    }
  }

  static void readWriteLock() throws Exception {
    InterProcessLock first = new InterProcessReadWriteLock(clients.get(0), "/locks/rw").readLock();
    InterProcessLock second = new InterProcessReadWriteLock(clients.get(1), "/locks/rw").readLock();
    InterProcessLock writer = new InterProcessReadWriteLock(clients.get(2), "/locks/rw").writeLock();
    demand(first.acquire(60, TimeUnit.SECONDS) && second.acquire(60, TimeUnit.SECONDS), "readers share the lock");
    demand(!writer.acquire(100, TimeUnit.MILLISECONDS), "a writer got in among readers");
    first.release();
    second.release();
    demand(writer.acquire(60, TimeUnit.SECONDS), "the writer follows the readers");
    demand(!first.acquire(100, TimeUnit.MILLISECONDS), "a reader got in beside the writer");
    writer.release();
    await("the empty container to be swept", () -> clients.get(3).checkExists().forPath("/locks/rw") == null);
  }

  static void leaderSelector() throws Exception {
    AtomicInteger leaders = new AtomicInteger();
    AtomicBoolean overlap = new AtomicBoolean();
    Set<CuratorFramework> led = ConcurrentHashMap.newKeySet();
    for (CuratorFramework client : clients) {
      new LeaderSelector(client, "/selector", new LeaderSelectorListenerAdapter() {
        @Override
        public void takeLeadership(CuratorFramework self) throws Exception {
          overlap.compareAndSet(false, leaders.incrementAndGet() != 1);
          Thread.sleep(50);
          leaders.decrementAndGet();
          led.add(self);
        }
      }).start();
    }
    await("each selector to lead", () -> led.size() == clients.size());
    demand(!overlap.get(), "two selectors led at once");
  }

  /** Ends the sessions one by one, so it runs last. */
  static void leaderLatch() throws Exception {
    Map<LeaderLatch, CuratorFramework> latches = new ConcurrentHashMap<>();
    for (CuratorFramework client : clients) {
      LeaderLatch latch = new LeaderLatch(client, "/latch");
      latch.start();
      latches.put(latch, client);
    }
    while (!latches.isEmpty()) {
      await("a leader", () -> latches.keySet().stream().anyMatch(LeaderLatch::hasLeadership));
      List<LeaderLatch> leaders = latches.keySet().stream().filter(LeaderLatch::hasLeadership).toList();
      demand(leaders.size() == 1, leaders.size() + " latches lead");
      latches.remove(leaders.get(0)).close();
    }
  }

  static void caches() throws Exception {
    CuratorFramework writer = clients.get(0);
    writer.create().forPath("/cached");
    CuratorCache cache = CuratorCache.build(clients.get(1), "/cached");
    TreeCache tree = new TreeCache(clients.get(2), "/cached");
    PathChildrenCache children = new PathChildrenCache(clients.get(3), "/cached", true);
    cache.start();
    tree.start();
    children.start();

    Map<String, String> want = new TreeMap<>();
    for (int i = 0; i < 200; i++) {
      String path = "/cached/n" + i * 7 % 23;
      if (!want.containsKey(path)) {
        writer.create().forPath(path, ("v" + i).getBytes());
        writer.create().forPath(path + "/below");
        want.put(path, "v" + i);
      } else if (i % 3 == 0) {
        writer.delete().deletingChildrenIfNeeded().forPath(path);
        want.remove(path);
      } else {
        writer.setData().forPath(path, ("v" + i).getBytes());
        want.put(path, "v" + i);
      }
    }
    await("CuratorCache", () -> cache.size() == 1 + 2 * want.size() && want.keySet().stream()
        .allMatch(path -> cache.get(path).map(node -> want.get(path).equals(new String(node.getData()))).orElse(false)));
    await("TreeCache", () -> {
      Map<String, String> got = new TreeMap<>();
      if (tree.getCurrentChildren("/cached") != null) {
        tree.getCurrentChildren("/cached").values().forEach(node -> got.put(node.getPath(), new String(node.getData())));
      }
      return got.equals(want) && want.keySet().stream().allMatch(path -> tree.getCurrentData(path + "/below") != null);
    });
    await("PathChildrenCache", () -> {
      Map<String, String> got = new TreeMap<>();
      children.getCurrentData().forEach(node -> got.put(node.getPath(), new String(node.getData())));
      return got.equals(want);
    });
  }
}
