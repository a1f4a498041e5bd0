import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import java.util.Map;
import org.apache.hadoop.hdfs.tools.DFSAdmin;
import org.apache.hadoop.hdfs.tools.DFSHAAdmin;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ToolRunner;

/** Runs Hadoop's haadmin or dfsadmin once for each JSON line, as their main methods do, in one JVM. */
public class Tools {
  public static class Call {
    public boolean dfsadmin;
    public String[] args;
    public String stdin, user;
  }

  public static void main(String[] args) throws Exception {
    ObjectMapper json = new ObjectMapper();
    BufferedReader calls = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    PrintStream results = System.out;
    for (String line; (line = calls.readLine()) != null; ) {
      Call call = json.readValue(line, Call.class);
      ByteArrayOutputStream out = new ByteArrayOutputStream(), err = new ByteArrayOutputStream();
      System.setIn(new ByteArrayInputStream(call.stdin.getBytes(StandardCharsets.UTF_8)));
      System.setOut(new PrintStream(out, true));
      System.setErr(new PrintStream(err, true));
      UserGroupInformation user =
          call.user.isEmpty() ? UserGroupInformation.getCurrentUser() : UserGroupInformation.createRemoteUser(call.user);
      int code;
      try {
        code = user.doAs((PrivilegedExceptionAction<Integer>) () ->
            ToolRunner.run(call.dfsadmin ? new DFSAdmin() : new DFSHAAdmin(), call.args));
      } catch (Exception e) {
        e.printStackTrace();
        code = 1; // a JVM's status after an uncaught exception
      }
      results.println(json.writeValueAsString(Map.of("Stdout", out.toString(), "Stderr", err.toString(), "ExitCode", code & 0xff)));
      results.flush();
    }
  }
}
