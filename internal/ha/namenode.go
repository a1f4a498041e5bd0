package ha

import (
	"context"

	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
)

// NamenodeProtocol is served on a NameNode's rpc and service ports, not its lifeline.
const NamenodeProtocol = "org.apache.hadoop.hdfs.server.protocol.NamenodeProtocol"

// ClientProtocol is the file system's, on the same ports.
const ClientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"

// RollEdits is `hdfs dfsadmin -rollEdits`. Unlike NamenodeProtocol's call, it is open to a superuser who is no NameNode.
var RollEdits = ipc.Method[*hadooppb.Empty, *hadooppb.Empty]{Protocol: ClientProtocol, Name: "rollEdits"}

// GetTransactionID needs the superuser, and works on a standby.
var GetTransactionID = ipc.Method[*hadooppb.Empty, *hadooppb.GetTransactionIdResponse]{Protocol: NamenodeProtocol, Name: "getTransactionId"}

// NamenodeClient calls one NameNode's NamenodeProtocol.
type NamenodeClient struct{ *ipc.Client }

// NewNamenodeClient returns a client for the NameNode at addr. It does no I/O.
func NewNamenodeClient(addr string, options ipc.ClientOptions) *NamenodeClient {
	return &NamenodeClient{ipc.NewClient(addr, NamenodeProtocol, options)}
}

// TransactionID returns the last edit that the NameNode has written or applied.
func (c *NamenodeClient) TransactionID(ctx context.Context) (int64, error) {
	resp, err := GetTransactionID.Call(ctx, c.Client, &hadooppb.Empty{})
	return int64(resp.GetTxId()), err
}
