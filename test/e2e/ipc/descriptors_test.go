// Package ipc_test checks our IPC and its messages against Hadoop's.
package ipc_test

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"understudy/internal/ha"
	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
	"understudy/internal/qjournalpb"
	"understudy/test/stock"
)

var generatedClasses = []string{
	"org.apache.hadoop.ipc.protobuf.RpcHeaderProtos",
	"org.apache.hadoop.ipc.protobuf.IpcConnectionContextProtos",
	"org.apache.hadoop.ipc.protobuf.ProtobufRpcEngine2Protos",
	"org.apache.hadoop.ha.proto.HAServiceProtocolProtos",
	"org.apache.hadoop.ha.proto.ZKFCProtocolProtos",
	"org.apache.hadoop.hdfs.server.namenode.ha.proto.HAZKInfoProtos",
	"org.apache.hadoop.hdfs.protocol.proto.NamenodeProtocolProtos",
	"org.apache.hadoop.hdfs.qjournal.protocol.QJournalProtocolProtos",
	"org.apache.hadoop.hdfs.qjournal.protocol.InterQJournalProtocolProtos",
}

var services = map[string]protoreflect.FullName{
	ha.ServiceProtocol:       "hadoop.common.HAServiceProtocolService",
	ha.ZKFCProtocol:          "hadoop.common.ZKFCProtocolService",
	ha.NamenodeProtocol:      "hadoop.hdfs.namenode.NamenodeProtocolService",
	qjournalpb.Protocol:      "hadoop.hdfs.qjournal.QJournalProtocolService",
	qjournalpb.InterProtocol: "hadoop.hdfs.qjournal.InterQJournalProtocolService",
}

// Messages that are no method's argument or result.
var standalone = map[protoreflect.FullName]proto.Message{
	"hadoop.common.RpcRequestHeaderProto":             &hadooppb.RpcRequestHeader{},
	"hadoop.common.RequestHeaderProto":                &hadooppb.RequestHeader{},
	"hadoop.common.IpcConnectionContextProto":         &hadooppb.IpcConnectionContext{},
	"hadoop.common.RpcResponseHeaderProto":            &hadooppb.RpcResponseHeader{},
	"hadoop.common.RpcSaslProto":                      &hadooppb.RpcSasl{},
	"hadoop.hdfs.ActiveNodeInfo":                      &hadooppb.ActiveNodeInfo{},
	"hadoop.hdfs.qjournal.PersistedRecoveryPaxosData": &qjournalpb.AcceptedRecovery{},
}

// Optional fields of Hadoop's that we skip on purpose.
var skipped = map[protoreflect.Name][]protoreflect.Name{
	"RpcRequestHeaderProto":  {"traceInfo", "callerContext", "stateId", "routerFederatedState", "authorizationHeader"},
	"RpcResponseHeaderProto": {"stateId", "routerFederatedState"},
	"NamespaceInfoProto":     {"capabilities", "state"},
}

type method struct {
	protocol, name string
	req, resp      proto.Message
}

func of[Req, Resp proto.Message](m ipc.Method[Req, Resp]) method {
	var req Req
	var resp Resp
	return method{m.Protocol, m.Name, req, resp}
}

var methods = []method{
	of(ha.GetServiceStatus), of(ha.MonitorHealth),
	of(ha.TransitionToActive), of(ha.TransitionToStandby), of(ha.TransitionToObserver),
	of(ha.CedeActive), of(ha.GracefulFailover), of(ha.GetTransactionID),

	of(qjournalpb.IsFormatted), of(qjournalpb.GetJournalState), of(qjournalpb.Format), of(qjournalpb.NewEpoch),
	of(qjournalpb.StartLogSegment), of(qjournalpb.Journal), of(qjournalpb.Heartbeat), of(qjournalpb.FinalizeLogSegment),
	of(qjournalpb.PurgeLogs), of(qjournalpb.GetEditLogManifest), of(qjournalpb.GetJournaledEdits),
	of(qjournalpb.PrepareRecovery), of(qjournalpb.AcceptRecovery), of(qjournalpb.GetJournalCTime),
	of(qjournalpb.DoPreUpgrade), of(qjournalpb.DoUpgrade), of(qjournalpb.DoFinalize), of(qjournalpb.CanRollBack),
	of(qjournalpb.DoRollback), of(qjournalpb.DiscardSegments),
	of(qjournalpb.GetEditLogManifestFromJournal), of(qjournalpb.GetStorageInfo),
}

func TestMessagesMatchHadoopsDescriptors(t *testing.T) {
	c := comparison{t: t, hadoop: hadoopDescriptors(t), seen: map[protoreflect.FullName]bool{}}
	for name, ours := range standalone {
		c.message(ours.ProtoReflect().Descriptor(), c.find(name).(protoreflect.MessageDescriptor))
	}
	for _, m := range methods {
		theirs := c.find(services[m.protocol]).(protoreflect.ServiceDescriptor).Methods().ByName(protoreflect.Name(m.name))
		if theirs != nil {
			c.message(m.req.ProtoReflect().Descriptor(), theirs.Input())
			c.message(m.resp.ProtoReflect().Descriptor(), theirs.Output())
		} else if m.name != qjournalpb.GetStorageInfo.Name { // new in 3.5
			t.Errorf("Hadoop has no %s in %s", m.name, m.protocol)
		}
	}

	for protocol, service := range services {
		for theirs := range each(c.find(service).(protoreflect.ServiceDescriptor).Methods()) {
			covered := slices.ContainsFunc(methods, func(m method) bool { return m.protocol == protocol && m.name == string(theirs.Name()) })
			if !covered && protocol != ha.NamenodeProtocol {
				t.Errorf("we lack %s", theirs.FullName())
			}
		}
	}
	for _, pkg := range []protoreflect.FullName{"understudy.hadoop", "understudy.qjournal"} {
		protoregistry.GlobalFiles.RangeFilesByPackage(pkg, func(file protoreflect.FileDescriptor) bool {
			for ours := range each(file.Messages()) {
				if !c.seen[ours.FullName()] {
					t.Errorf("%s was compared with nothing", ours.FullName())
				}
			}
			return true
		})
	}
}

func hadoopDescriptors(t *testing.T) *protoregistry.Files {
	path := filepath.Join(t.TempDir(), "descriptors")
	stock.MustRun(t, stock.Java(stock.Compile(t, stock.Hadoop(t), "testdata/Descriptors.java"), stock.QuickStart,
		"Descriptors", append([]string{path}, generatedClasses...)...))
	wire, err := os.ReadFile(path)
	stock.Check(t, err)
	var set descriptorpb.FileDescriptorSet
	stock.Check(t, proto.Unmarshal(wire, &set))
	files, err := protodesc.NewFiles(&set)
	stock.Check(t, err)
	return files
}

type comparison struct {
	t      *testing.T
	hadoop *protoregistry.Files
	seen   map[protoreflect.FullName]bool
}

func (c comparison) find(name protoreflect.FullName) protoreflect.Descriptor {
	descriptor, err := c.hadoop.FindDescriptorByName(name)
	if err != nil {
		c.t.Fatalf("%s: %v", name, err)
	}
	return descriptor
}

func (c comparison) message(ours, theirs protoreflect.MessageDescriptor) {
	c.seen[ours.FullName()] = true
	for field := range each(theirs.Fields()) {
		excused := field.Cardinality() == protoreflect.Optional && slices.Contains(skipped[theirs.Name()], field.Name())
		if ours.Fields().ByNumber(field.Number()) == nil && !excused {
			c.t.Errorf("%s lacks %s", ours.FullName(), field.FullName())
		}
	}
	for field := range each(ours.Fields()) {
		if other := theirs.Fields().ByNumber(field.Number()); other == nil {
			c.t.Errorf("%s has nothing like %s", theirs.FullName(), field.FullName())
		} else {
			c.field(field, other)
		}
	}
}

func (c comparison) field(ours, theirs protoreflect.FieldDescriptor) {
	switch {
	case ours.Kind() != theirs.Kind() || ours.Cardinality() != theirs.Cardinality() || ours.IsPacked() != theirs.IsPacked():
		c.t.Errorf("%s is %v %v, but %s is %v %v", ours.FullName(), ours.Cardinality(), ours.Kind(), theirs.FullName(), theirs.Cardinality(), theirs.Kind())
	case ours.Message() != nil:
		c.message(ours.Message(), theirs.Message())
	case !ours.IsList() && ours.Default().String() != theirs.Default().String():
		c.t.Errorf("%s defaults to %v, but %s to %v", ours.FullName(), ours.Default(), theirs.FullName(), theirs.Default())
	case ours.Enum() != nil:
		for value := range each(theirs.Enum().Values()) {
			if mine := ours.Enum().Values().ByNumber(value.Number()); mine == nil || mine.Name() != value.Name() {
				c.t.Errorf("%s lacks %s = %d", ours.Enum().FullName(), value.Name(), value.Number())
			}
		}
	}
}

func each[D protoreflect.Descriptor](list interface {
	Len() int
	Get(int) D
}) iter.Seq[D] {
	return func(yield func(D) bool) {
		for i := 0; i < list.Len() && yield(list.Get(i)); i++ {
		}
	}
}
