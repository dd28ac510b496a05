// The globals that script.d.ts declares, on the functions of globals.rs.
(native, traps, unread) => {
  function Unread() {}
  Unread.prototype = unread;

  // A map or list from the host is a proxy of one whose own maps and lists are still placeholders.
  const wrap = (value) => (typeof value === "object" && value !== null ? new Proxy(value, traps) : value);
  Object.assign(traps, {
    get(target, key) {
      const value = target[key];
      if (!(value instanceof Unread)) return value;
      target[key] = wrap(native.open(value));
      return target[key];
    },
    getOwnPropertyDescriptor(target, key) {
      this.get(target, key);
      return Reflect.getOwnPropertyDescriptor(target, key);
    },
    defineProperty(target, key, descriptor) {
      if (!("value" in descriptor)) this.get(target, key);
      return Reflect.defineProperty(target, key, descriptor);
    },
    set: (target, key, value) => Reflect.set(target, key, value),
  });

  const show = (value) => {
    const isData = typeof value === "object" && !(value instanceof Error);
    return (isData ? JSON.stringify(value) : String(value)).toWellFormed();
  };
  const logger =
    (level) =>
    (...values) =>
      native.log(level, values.map(show).join(" "));

  function lookup(query) {
    const { found, error } = native.lookup(JSON.stringify(query ?? null));
    if (error === undefined) return wrap(found);
    throw Object.assign(new Error(error), { name: "LookupError", code: error.split(":")[0] });
  }
  lookup.get = (...given) => {
    if (given.length < 3) throw new TypeError("lookup.get takes a resource, a namespace or undefined, and a name");
    const [resource, namespace, name] = given;
    // Without its name, a query would be for a list.
    return name ? lookup({ resource, namespace: namespace ?? undefined, name }) : undefined;
  };
  lookup.node = (name) => lookup.get("nodes", undefined, name);
  lookup.list = (resource, namespace, selector) =>
    lookup({ resource, namespace: namespace ?? undefined, selector: selector ?? "" });
  lookup.platforms = (selector) => lookup({ platforms: selector ?? "" });
  lookup.image = (image) => lookup({ image });

  function podTemplate(object) {
    if (object?.kind === "Pod") return object;
    const places = [object?.spec?.template, object?.spec?.jobTemplate?.spec?.template, object?.template];
    return places.find((pod) => pod?.spec?.containers);
  }
  const podSpec = (object) => podTemplate(object)?.spec;

  function containers(object) {
    const spec = podSpec(object);
    return [...(spec?.initContainers ?? []), ...(spec?.containers ?? []), ...(spec?.ephemeralContainers ?? [])];
  }

  function editableContainers(request) {
    const all = containers(request.object);
    if (request.operation === "CREATE") return all;
    const { group, kind } = request.kind;
    if (!(kind === "Pod" && !group) && !(kind === "Job" && group === "batch")) return all;
    const frozen = new Set(containers(request.oldObject).map(({ name }) => name));
    return all.filter(({ name }) => !frozen.has(name));
  }

  class Quantity {
    #text;
    #number;
    constructor(one, other) {
      [this.#text, this.#number] = native.sum(one, other ?? 0);
    }
    plus(other) {
      return new Quantity(this, other);
    }
    compare(other) {
      return native.compare(this.#text, other);
    }
    valueOf() {
      return this.#number;
    }
    toString() {
      return this.#text;
    }
    toJSON() {
      return this.#text;
    }
  }

  class Image {
    reference = "";
    registry = "";
    toString() {
      return this.reference;
    }
    toJSON() {
      return this.reference;
    }
    withRegistry(registry) {
      return registry + this.reference.slice(this.registry.length);
    }
  }

  Object.assign(globalThis, {
    deny: (message = "", code = 403) => native.deny(show(message), code),
    warn: (message) => native.warn(show(message)),
    audit: (key, value) => native.audit(show(key), show(value)),
    console: { error: logger(0), warn: logger(1), info: logger(2), log: logger(2), debug: logger(3) },
    lookup,
    podTemplate,
    podSpec,
    containers,
    editableContainers,
    parseQuantity: (text) => (text == null ? undefined : new Quantity(text)),
    parseImage(reference) {
      const parts = native.image(reference ?? "");
      return parts && Object.assign(new Image(), parts);
    },
  });
  // The engine's own generator would start every request from the snapshot's seed.
  Math.random = native.random;
  // Otherwise one large integer would make JSON.stringify throw.
  Object.assign(BigInt.prototype, {
    toJSON() {
      // @ts-expect-error: the engine has this, and TypeScript's library does not yet.
      return JSON.rawJSON(String(this));
    },
  });

  // A script that returns false or a message means to refuse, so that must not allow in silence.
  function check(result) {
    if (result == null || result === true) return;
    const what = typeof result === "boolean" ? result : `a value of the type ${typeof result}`;
    throw new TypeError(`admit returned ${what}; return nothing to allow, or deny(message)`);
  }

  return (target, settings) => {
    if (typeof admit !== "function") throw new TypeError("the script must define function admit(request, settings)");
    const request = wrap(target);
    return () => {
      /** @type {unknown} */
      const result = admit(request, settings);
      return result instanceof Promise ? result.then(check) : check(result);
    };
  };
};
