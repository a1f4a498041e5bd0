import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.security.*;
import java.util.*;
import javax.security.auth.Subject;
import javax.security.auth.login.*;
import javax.security.sasl.*;
import javax.servlet.DispatcherType;
import javax.servlet.http.*;
import org.apache.hadoop.security.authentication.client.*;
import org.apache.hadoop.security.authentication.server.AuthenticationFilter;
import org.apache.hadoop.security.authentication.util.KerberosName;
import org.eclipse.jetty.server.*;
import org.eclipse.jetty.servlet.*;

/** Drives the JDK's SASL and Hadoop's SPNEGO and name rules: a command a line, each word in hex. */
public class Peer {
  static Subject subject = new Subject();
  static SaslClient client;
  static SaslServer server;

  public static void main(String[] args) throws Exception {
    PrintStream out = System.out;
    System.setOut(System.err);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = in.readLine()) != null; out.flush()) {
      byte[][] words = Arrays.stream(line.split(" ", -1)).map(HexFormat.of()::parseHex).toArray(byte[][]::new);
      try {
        byte[] result = Subject.doAs(subject, (PrivilegedExceptionAction<byte[]>) () -> run(words));
        out.println("ok " + HexFormat.of().formatHex(result == null ? new byte[0] : result));
      } catch (Exception e) {
        out.println("error " + (e + ": " + e.getCause() + ": " + (e.getCause() == null ? "" : e.getCause().getCause())).replace('\n', ' '));
      }
    }
    System.exit(0);
  }

  static byte[] bytes(Object value) {
    return String.valueOf(value).getBytes(StandardCharsets.UTF_8);
  }

  static byte[] run(byte[][] raw) throws Exception {
    String[] w = Arrays.stream(raw).map(b -> new String(b, StandardCharsets.UTF_8)).toArray(String[]::new);
    switch (w[0]) {
      case "login":
        subject = new Subject();
        new LoginContext("", subject, null, new Configuration() {
          public AppConfigurationEntry[] getAppConfigurationEntry(String name) {
            return new AppConfigurationEntry[] {new AppConfigurationEntry("com.sun.security.auth.module.Krb5LoginModule",
                AppConfigurationEntry.LoginModuleControlFlag.REQUIRED,
                Map.of("useKeyTab", "true", "storeKey", "true", "doNotPrompt", "true", "keyTab", w[1], "principal", w[2]))};
          }
        }).login();
        return null;
      case "client": // service, qop, mutual, authorization id
        server = null;
        client = Sasl.createSaslClient(new String[] {"GSSAPI"}, w[4].isEmpty() ? null : w[4], w[1], "localhost",
            Map.of(Sasl.QOP, w[2], Sasl.SERVER_AUTH, w[3]), null);
        return null;
      case "server": // service, qop
        server = Sasl.createSaslServer("GSSAPI", w[1], "localhost", Map.of(Sasl.QOP, w[2]),
            callbacks -> ((AuthorizeCallback) callbacks[0]).setAuthorized(true));
        return null;
      case "step":
        return server != null ? server.evaluateResponse(raw[1]) : client.evaluateChallenge(raw[1]);
      case "agreed":
        return bytes(server != null ? server.getAuthorizationID() + " " + server.getNegotiatedProperty(Sasl.QOP) : client.getNegotiatedProperty(Sasl.QOP));
      case "wrap":
        return server != null ? server.wrap(raw[1], 0, raw[1].length) : client.wrap(raw[1], 0, raw[1].length);
      case "unwrap":
        return server != null ? server.unwrap(raw[1], 0, raw[1].length) : client.unwrap(raw[1], 0, raw[1].length);
      case "shortName":
        KerberosName.setRuleMechanism(w[2]);
        KerberosName.setRules(w[1]);
        return bytes(new KerberosName(w[3]).getShortName());
      case "get":
        return new AuthenticatedURL(new KerberosAuthenticator()).openConnection(URI.create(w[1]).toURL(), new AuthenticatedURL.Token())
            .getInputStream().readAllBytes();
      case "serve":
        return bytes(serve(w[1], w[2]));
      default:
        throw new IllegalArgumentException(w[0]);
    }
  }

  /** Answers with the caller's name, behind Hadoop's filter, and returns the port. */
  static int serve(String keytab, String principal) throws Exception {
    Server jetty = new Server(new InetSocketAddress("127.0.0.1", 0));
    ServletContextHandler context = new ServletContextHandler(jetty, "/");
    context.addFilter(AuthenticationFilter.class, "/*", EnumSet.of(DispatcherType.REQUEST)).setInitParameters(
        Map.of("type", "kerberos", "kerberos.keytab", keytab, "kerberos.principal", principal, "kerberos.name.rules", "DEFAULT", "signer.secret.provider", "random"));
    context.addServlet(new ServletHolder(new HttpServlet() {
      protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.getWriter().print(request.getUserPrincipal().getName());
      }
    }), "/*");
    jetty.start();
    return ((ServerConnector) jetty.getConnectors()[0]).getLocalPort();
  }
}
