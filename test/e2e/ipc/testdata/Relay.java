import java.io.IOException;
import java.net.InetSocketAddress;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ha.ZKFCProtocol;
import org.apache.hadoop.ha.proto.ZKFCProtocolProtos.ZKFCProtocolService;
import org.apache.hadoop.ha.protocolPB.ZKFCProtocolClientSideTranslatorPB;
import org.apache.hadoop.ha.protocolPB.ZKFCProtocolPB;
import org.apache.hadoop.ha.protocolPB.ZKFCProtocolServerSideTranslatorPB;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.ipc.ProtobufRpcEngine2;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;

/**
 * Serves ZKFCProtocol on port args[0] with Hadoop's server, and passes each call to port args[1]
 * with Hadoop's client, as the same user. The user "token" holds one, and so asks for SASL.
 */
public class Relay implements ZKFCProtocol {
  static final Configuration conf = new Configuration();
  static InetSocketAddress next;

  public static void main(String[] args) throws Exception {
    next = new InetSocketAddress("127.0.0.1", Integer.parseInt(args[1]));
    conf.setInt("ipc.ping.interval", 20);
    RPC.setProtocolEngine(conf, ZKFCProtocolPB.class, ProtobufRpcEngine2.class);
    RPC.Server server =
        new RPC.Builder(conf)
            .setProtocol(ZKFCProtocolPB.class)
            .setInstance(
                ZKFCProtocolService.newReflectiveBlockingService(
                    new ZKFCProtocolServerSideTranslatorPB(new Relay())))
            .setBindAddress("127.0.0.1")
            .setPort(Integer.parseInt(args[0]))
            .build();
    server.start();
    server.join();
  }

  interface Call {
    void on(ZKFCProtocol proxy) throws IOException;
  }

  static void pass(Call call) throws IOException {
    UserGroupInformation user = UserGroupInformation.getCurrentUser();
    if (user.getUserName().equals("token")) {
      user.addToken(new Token<>(new byte[1], new byte[1], new Text("kind"), new Text("service")));
    }
    try {
      call.on(new ZKFCProtocolClientSideTranslatorPB(next, conf, NetUtils.getDefaultSocketFactory(conf), 0));
    } catch (RemoteException e) {
      throw e.unwrapRemoteException();
    }
  }

  @Override
  public void cedeActive(int millis) throws IOException {
    pass(proxy -> proxy.cedeActive(millis));
  }

  @Override
  public void gracefulFailover() throws IOException {
    pass(ZKFCProtocol::gracefulFailover);
  }
}
