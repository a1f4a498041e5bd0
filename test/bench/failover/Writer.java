import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;

/** A stock client. It makes a directory every 20 ms, and prints when each call returns. */
public class Writer {
  public static void main(String[] args) throws Exception {
    Configuration conf = new HdfsConfiguration();
    for (String setting : args) {
      conf.set(setting.split("=")[0], setting.split("=")[1]);
    }
    FileSystem fs = FileSystem.get(conf);
    String root = "/writer-" + ProcessHandle.current().pid();
    for (int i = 0; i < 1_000_000; i++) {
      try {
        fs.mkdirs(new Path(root + "/" + i));
        System.out.println("wrote " + System.currentTimeMillis());
      } catch (java.io.IOException e) {
        System.out.println("failed " + e.getClass().getName());
      }
      Thread.sleep(20);
    }
  }
}
