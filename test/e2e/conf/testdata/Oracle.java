import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.*;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.util.GenericOptionsParser;

/**
 * Says how Hadoop reads a configuration: one JSON question a line in, one answer a line out.
 * It resolves no host name and opens no connection.
 */
public class Oracle {
  public static class Question {
    public String dir;
    public String[] args;
    public String[] keys;
    public boolean withDefaults;
  }

  static final String[] CONTROLLER_KEYS = {"ha.zookeeper.quorum", "ha.zookeeper.session-timeout.ms",
      "ha.zookeeper.parent-znode", "ha.zookeeper.acl", "ha.zookeeper.auth"};

  public static void main(String[] args) throws Exception {
    HdfsConfiguration.init();
    if (args.length > 0) {
      Configuration.dumpDeprecatedKeys();
      return;
    }
    ObjectMapper json = new ObjectMapper();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    PrintStream out = new PrintStream(System.out, false, "UTF-8");
    for (String line; (line = in.readLine()) != null; ) {
      Question question = json.readValue(line, Question.class);
      Map<String, Object> answer;
      try (URLClassLoader path = new URLClassLoader(new URL[] {new File(question.dir).toURI().toURL()})) {
        Thread.currentThread().setContextClassLoader(path);
        answer = answer(question);
      } catch (RuntimeException | StackOverflowError e) {
        answer = Collections.singletonMap("error", e.toString());
      }
      out.println(json.writeValueAsString(answer));
    }
    out.flush();
  }

  static Map<String, Object> answer(Question question) throws Exception {
    Configuration conf = new HdfsConfiguration();
    Map<String, Object> answer = new HashMap<>();
    answer.put("rest", new GenericOptionsParser(conf, question.args).getRemainingArgs());

    Map<String, String> written = new HashMap<>(), defaults = new HashMap<>();
    Set<String> asked = new HashSet<>(Arrays.asList(question.keys));
    for (Map.Entry<String, String> entry : conf) {
      String key = entry.getKey();
      String[] sources = key.equals(key.trim()) ? conf.getPropertySources(key) : null;
      if (sources != null && sources[sources.length - 1].matches("(core|hdfs)-default.xml")) {
        if (question.withDefaults || asked.contains(key)) defaults.put(key, entry.getValue());
      } else if (!Configuration.isDeprecated(key) && !(sources != null && sources[0].matches("programmatically|from -jt .*"))) {
        written.put(key, entry.getValue());
      }
    }
    answer.put("written", written);
    answer.put("defaults", defaults);

    Map<String, Object> values = new HashMap<>();
    for (String key : question.keys) {
      if (conf.getRaw(key) == null) continue;
      Map<String, String> value = new HashMap<>();
      value.put("text", attempt(() -> conf.get(key)));
      value.put("int", attempt(() -> conf.getInt(key, 0)));
      value.put("long", attempt(() -> conf.getLong(key, 0)));
      value.put("nanos", attempt(() -> conf.getTimeDuration(key, 0, TimeUnit.SECONDS, TimeUnit.NANOSECONDS)));
      value.put("bool", attempt(() -> conf.getBoolean(key, false)));
      value.put("list", attempt(() -> {
        List<String> items = new ArrayList<>(Arrays.asList(conf.getTrimmedStrings(key)));
        items.removeIf(String::isEmpty);
        return String.join("|", items);
      }));
      values.put(key, value);
    }
    answer.put("values", values);

    Map<String, Object> views = new HashMap<>();
    try {
      for (String ns : DFSUtilClient.getNameServiceIds(conf)) {
        for (String nn : DFSUtilClient.getNameNodeIds(conf, ns)) {
          Configuration view = new HdfsConfiguration(conf);
          NameNode.initializeGenericKeys(view, ns, nn);
          DFSUtil.setGenericConf(view, ns, nn, CONTROLLER_KEYS);
          Map<String, String> seen = new HashMap<>();
          for (String key : question.keys) {
            if (view.getRaw(key) != null) seen.put(key, attempt(() -> view.get(key)));
          }
          seen.put("(service)", DFSUtil.getNamenodeServiceAddr(view, ns, nn));
          seen.put("(lifeline)", DFSUtil.getNamenodeLifelineAddr(view, ns, nn));
          views.put(ns + "/" + nn, seen);
        }
      }
      answer.put("views", views);
    } catch (IllegalArgumentException | IllegalStateException e) {
      // A NameNode would not start: there are no views to compare.
    }
    return answer;
  }

  static String attempt(Callable<Object> read) {
    try {
      return String.valueOf(read.call());
    } catch (Exception e) {
      return "(error)";
    }
  }
}
