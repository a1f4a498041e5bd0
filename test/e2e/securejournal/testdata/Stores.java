import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.alias.CredentialShell;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs a command from each line of input, all in one JVM: "keytool", "old" for keytool with Java
 * 8's encryption of PKCS12, or "credential" for `hadoop credential`.
 */
public class Stores {
  public static void main(String[] args) throws Exception {
    Method keytool =
        Class.forName("sun.security.tools.keytool.Main").getMethod("main", String[].class);
    String provider = "localjceks://file" + new File("credentials.jceks").getAbsolutePath();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      String[] command = line.split(" ", 2);
      if (command[0].equals("credential")) {
        String[] words = (command[1] + " -provider " + provider).split(" ");
        if (ToolRunner.run(new Configuration(), new CredentialShell(), words) != 0) {
          System.exit(1);
        }
        continue;
      }
      if (command[0].equals("old")) {
        System.setProperty("keystore.pkcs12.legacy", "");
      }
      keytool.invoke(null, (Object) (command[1] + " -storepass storepass").split(" "));
      System.clearProperty("keystore.pkcs12.legacy");
    }
  }
}
