// The part of cluster-autoscaler's `externalgrpc` protocol that the agent speaks. Calls that are left out are optional,
// and answer Unimplemented. On the wire only the numbers count, so messages of one shape share a definition.
import type { MethodDefinition } from '@grpc/grpc-js';
import protobuf from 'protobufjs';

const SERVICE = 'clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider';

const { root } = protobuf.parse(`
  syntax = "proto3";
  message Empty {}
  message Id { string id = 1; }
  message Change { int32 delta = 1; string id = 2; }
  message Size { int32 size = 1; }
  message Group { string id = 1; int32 min = 2; int32 max = 3; string debug = 4; }
  message Groups { repeated Group groups = 1; }
  message OneGroup { Group group = 1; }
  message NodeName { string providerId = 1; string name = 2; }
  message OneNode { NodeName node = 1; }
  message Nodes { repeated NodeName nodes = 1; string id = 2; }
  message Failure { string code = 1; string message = 2; int32 errorClass = 3; }
  message Status { int32 state = 1; Failure failure = 2; }
  message Instance { string id = 1; Status status = 2; }
  message Instances { repeated Instance instances = 1; }

  // Releases up to 1.34.1 read the first field, and those from 1.35 on the second.
  message Template { Node node = 1; Node sameNode = 2; }
  message Node { Metadata metadata = 1; NodeSpec spec = 2; NodeStatus status = 3; }
  message Metadata { string name = 1; map<string, string> labels = 11; }
  message NodeSpec { repeated Taint taints = 5; }
  message Taint { string key = 1; string value = 2; string effect = 3; }
  message NodeStatus {
    map<string, Quantity> capacity = 1;
    map<string, Quantity> allocatable = 2;
    repeated Condition conditions = 4;
  }
  message Quantity { string text = 1; }
  message Condition { string type = 1; string status = 2; }
`);

const CALLS = {
  Refresh: ['Empty', 'Empty'],
  Cleanup: ['Empty', 'Empty'],
  GPULabel: ['Empty', 'Empty'],
  GetAvailableGPUTypes: ['Empty', 'Empty'],
  NodeGroups: ['Empty', 'Groups'],
  NodeGroupForNode: ['OneNode', 'OneGroup'],
  NodeGroupTargetSize: ['Id', 'Size'],
  NodeGroupIncreaseSize: ['Change', 'Empty'],
  NodeGroupDecreaseTargetSize: ['Change', 'Empty'],
  NodeGroupDeleteNodes: ['Nodes', 'Empty'],
  NodeGroupNodes: ['Id', 'Instances'],
  NodeGroupTemplateNodeInfo: ['Id', 'Template'],
} as const;

export type Call = keyof typeof CALLS;
export type Message = Record<string, unknown>;

function methodOf(call: string, [asked, answered]: readonly [string, string]): MethodDefinition<Message, Message> {
  const [request, response] = [root.lookupType(asked), root.lookupType(answered)];
  const writer = (type: protobuf.Type) => (message: Message) => Buffer.from(type.encode(message).finish());
  const reader = (type: protobuf.Type) => (bytes: Buffer) => type.toObject(type.decode(bytes), { defaults: true });
  return {
    path: `/${SERVICE}/${call}`,
    requestStream: false,
    responseStream: false,
    requestSerialize: writer(request),
    requestDeserialize: reader(request),
    responseSerialize: writer(response),
    responseDeserialize: reader(response),
  };
}

export const CLOUD_PROVIDER = Object.fromEntries(
  Object.entries(CALLS).map(([call, types]) => [call, methodOf(call, types)]),
) as Record<Call, MethodDefinition<Message, Message>>;
