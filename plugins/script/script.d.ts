// What a script for wadmit can use. Editors read this file; wadmit does not.

/** The AdmissionRequest. An integer of 2^53 or more is a `bigint`. */
interface AdmissionRequest<T = any> {
  readonly uid: string;
  readonly operation: "CREATE" | "UPDATE" | "DELETE" | "CONNECT";
  readonly kind: { group: string; version: string; kind: string };
  readonly resource: { group: string; version: string; resource: string };
  readonly subResource?: string;
  readonly requestKind?: AdmissionRequest["kind"];
  readonly requestResource?: AdmissionRequest["resource"];
  readonly requestSubResource?: string;
  /** Absent under `generateName`, as for most pods. */
  readonly name?: string;
  readonly namespace?: string;
  readonly userInfo: { username: string; uid?: string; groups?: string[]; extra?: Record<string, string[]> };
  /** Editing this is the mutation. It is null on DELETE. */
  object: T;
  /** The object as it is stored. It is null on CREATE. */
  readonly oldObject: T;
  readonly dryRun?: boolean;
  readonly options?: any;
}

/** Refuses the request, by default with the status 403. Edits are discarded. */
declare function deny(message: string, code?: number): void;
/** Shows a warning to whoever sent the request. */
declare function warn(message: string): void;
/** Adds an annotation to the request's entry in the cluster's audit log. */
declare function audit(key: string, value: string): void;
/** Writes to the host's log. */
declare const console: Record<"error" | "warn" | "info" | "log" | "debug", (...values: unknown[]) => void>;

/** A string such as `"a=b,c in (d)"`, a map of labels, or a LabelSelector. */
type Selector = string | object;

/** Without a `name` it finds a list, and needs one of `selector`, `fieldSelector` and `where`. */
interface Query {
  /** As the grant spells it: `configmaps`, `rayjobs.ray.io`. */
  resource?: string;
  /** With `kind`, in place of `resource`. */
  apiVersion?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  selector?: Selector;
  fieldSelector?: string;
  /** For each JSON pointer, the values of which an object must have one. */
  where?: Record<string, (string | number | boolean)[]>;
  /** Cuts each object down to these JSON pointers. */
  fields?: string[];
}

/** What a lookup throws if it cannot tell whether there is a result. */
interface LookupError extends Error {
  code: "notGranted" | "unavailable" | "tooLarge";
}

/** Reads what the plugin's config grants. It gives `undefined` for what does not exist. */
declare const lookup: {
  (query: Query | { image: string; manifest?: boolean }): any;
  get(resource: string, namespace: string | undefined, name: string | undefined): any;
  node(name: string | undefined): any;
  list(resource: string, namespace?: string, selector?: Selector): any[];
  /** The distinct `os/arch` of the nodes that match. */
  platforms(selector?: Selector): string[];
  image(reference: string): { digest: string; platforms: string[] } | undefined;
};

interface Container {
  name: string;
  image: string;
  [field: string]: any;
}

/** A Pod itself, or the pod template of a workload, a CronJob or a custom kind built the same way. */
declare function podTemplate(object: any): { metadata?: any; spec: any } | undefined;
/** The `spec` of `podTemplate`. */
declare function podSpec(object: any): any;
/** The init, ordinary and ephemeral containers of `podSpec`. */
declare function containers(object: any): Container[];
/** The containers that may still change. On an UPDATE of a Pod or a Job, those are only the new ones. */
declare function editableContainers(request: AdmissionRequest): Container[];

interface Image {
  /** In full: `docker.io/library/nginx:latest` for `nginx`. */
  reference: string;
  registry: string;
  repository: string;
  /** Only a reference with a digest can lack one. */
  tag?: string;
  digest?: string;
  /** The reference with something else in the registry's place, which may hold a path. */
  withRegistry(registry: string): string;
}

/** Gives `undefined` for what is not an image reference. */
declare function parseImage(reference: string): Image | undefined;

/** `<` and `>` compare quantities. One that is put into the object becomes its text. */
interface Quantity {
  plus(other: Quantity | string | number | undefined): Quantity;
  /** Exactly -1, 0 or 1. */
  compare(other: Quantity | string | number): number;
  /** The nearest number: 0.25 for `250m`. */
  valueOf(): number;
}

/** Throws for what is not a quantity, but passes a missing value on. */
declare function parseQuantity(text: string | number): Quantity;
declare function parseQuantity(text: string | number | undefined): Quantity | undefined;
