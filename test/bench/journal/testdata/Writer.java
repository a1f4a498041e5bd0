package org.apache.hadoop.hdfs.server.namenode;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.fs.permission.PermissionStatus;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.qjournal.client.QuorumJournalManager;
import org.apache.hadoop.hdfs.server.protocol.NamespaceInfo;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.security.SecurityUtil;

/**
 * Writes edits through Hadoop's QuorumJournalManager. Each line of input is a command and a
 * qjournal URI, and is answered by one line of numbers.
 *
 * <pre>
 * write URI BATCHES OPS   opens a segment; answers a batch's bytes, then each commit's nanoseconds
 * finalize URI            ends the segment and purges those before it
 * recover URI             takes over as a new writer; answers its nanoseconds
 * </pre>
 */
public class Writer {
  static final Configuration CONF = new HdfsConfiguration();
  static final NamespaceInfo NAMESPACE = new NamespaceInfo(1, "bench", "BP-bench", 0);

  final URI uri;
  final FSEditLogOp.MkdirOp op = FSEditLogOp.MkdirOp.getInstance(new FSEditLogOp.OpInstanceCache());
  QuorumJournalManager journal;
  EditLogOutputStream out;
  long segment;
  long next = 1;

  Writer(String uri) throws IOException {
    this.uri = URI.create(uri);
    journal = new QuorumJournalManager(CONF, this.uri, NAMESPACE);
    journal.format(NAMESPACE, true);
    journal.recoverUnfinalizedSegments();
  }

  public static void main(String[] args) throws IOException {
    SecurityUtil.login(CONF, "dfs.namenode.keytab.file", "dfs.namenode.kerberos.principal", "localhost");
    Map<String, Writer> writers = new HashMap<>();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    try {
      for (String line; (line = in.readLine()) != null; ) {
        String[] words = line.split(" ");
        if (!writers.containsKey(words[1])) {
          writers.put(words[1], new Writer(words[1]));
        }
        System.out.println(writers.get(words[1]).run(words));
      }
    } catch (IOException | RuntimeException e) {
      e.printStackTrace();
    }
    System.exit(1);
  }

  String run(String[] words) throws IOException {
    switch (words[0]) {
      case "write":
        return write(Integer.parseInt(words[2]), Integer.parseInt(words[3]));
      case "finalize":
        out.close();
        journal.finalizeLogSegment(segment, next - 1);
        journal.purgeLogsOlderThan(segment);
        return "";
      case "recover":
        return recover();
      default:
        throw new IllegalArgumentException(words[0]);
    }
  }

  String write(int batches, int ops) throws IOException {
    segment = next;
    int layout = NameNodeLayoutVersion.CURRENT_LAYOUT_VERSION;
    out = journal.startLogSegment(segment, layout);
    op.setPath("/warehouse/sales.db/orders/day=2024-01-01/part-00000")
        .setTimestamp(1)
        .setPermissionStatus(new PermissionStatus("hive", "hadoop", FsPermission.getDirDefault()));
    DataOutputBuffer sample = new DataOutputBuffer();
    op.setTransactionId(next);
    new FSEditLogOp.Writer(sample).writeOp(op, layout);

    StringJoiner answer = new StringJoiner(" ").add(Integer.toString(sample.getLength() * ops));
    for (int batch = 0; batch < batches; batch++) {
      for (int i = 0; i < ops; i++) {
        op.setInodeId(next).setTransactionId(next++);
        out.write(op);
      }
      long start = System.nanoTime();
      out.setReadyToFlush();
      out.flush();
      answer.add(Long.toString(System.nanoTime() - start));
    }
    return answer.toString();
  }

  String recover() throws IOException {
    journal.close();
    journal = new QuorumJournalManager(CONF, uri, NAMESPACE);
    long start = System.nanoTime();
    journal.recoverUnfinalizedSegments();
    long took = System.nanoTime() - start;

    List<EditLogInputStream> streams = new ArrayList<>();
    journal.selectInputStreams(streams, segment, false);
    if (streams.size() != 1 || streams.get(0).getLastTxId() != next - 1) {
      throw new IllegalStateException("recovered " + streams + ", not up to txid " + (next - 1));
    }
    journal.purgeLogsOlderThan(segment);
    return Long.toString(took);
  }
}
