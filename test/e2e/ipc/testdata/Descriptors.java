import java.io.FileOutputStream;
import java.util.LinkedHashSet;
import java.util.Set;
import org.apache.hadoop.thirdparty.protobuf.DescriptorProtos.FileDescriptorSet;
import org.apache.hadoop.thirdparty.protobuf.Descriptors.FileDescriptor;

/** Writes to args[0] the descriptors of the generated classes args[1...], and of their imports. */
public class Descriptors {
  public static void main(String[] args) throws Exception {
    Set<FileDescriptor> files = new LinkedHashSet<>();
    for (int i = 1; i < args.length; i++) {
      add(files, (FileDescriptor) Class.forName(args[i]).getMethod("getDescriptor").invoke(null));
    }
    FileDescriptorSet.Builder set = FileDescriptorSet.newBuilder();
    files.forEach(file -> set.addFile(file.toProto()));
    try (FileOutputStream out = new FileOutputStream(args[0])) {
      set.build().writeTo(out);
    }
  }

  static void add(Set<FileDescriptor> files, FileDescriptor file) {
    file.getDependencies().forEach(dependency -> add(files, dependency));
    files.add(file);
  }
}
