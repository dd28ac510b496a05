objects:
  - {apiVersion: v1, kind: Namespace, metadata: {name: small, annotations: {example.com/most-memory: 1Gi}}}
cases:
  - name: the documented script rewrites an image
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
          - {name: app, image: nginx, resources: {limits: {memory: 2G}}}
          - {name: other, image: quay.io/a}
    expect:
      changes: {/spec/containers/0/image: "mirror.example.com/library/nginx:latest"}

  - name: the documented script denies by a lookup
    object: *pod
    namespace: small
    expect: {verdict: denied, message: app asks for more than 1Gi}

  - name: the documented script leaves the containers of a stored pod
    object: *pod
    oldObject: *pod
    expect: {changes: {}}

  - name: what it reads, copies and does not change is not in the patch
    object: &custom
      apiVersion: a.io/v1
      kind: A
      metadata: {name: a, creationTimestamp: null}
      spec:
        big: 9007199254740993
        small: 0.1
        nothing: null
        list: [null, {name: a, big: -9223372036854775807}, []]
        __proto__: {a: "é \U0001F600 \" \0"}
        gone: 1
    settings:
      script: |
        function admit(request) {
          request.object.spec = { ...JSON.parse(JSON.stringify(request.object.spec)), seen: true };
        }
    expect: {changes: {/spec/seen: true}}

  - name: a large integer stays exact in arithmetic, and when it comes from the settings
    object: *custom
    settings:
      most: 9007199254740995
      script: |
        const admit = ({ object: { spec } }, settings) => {
          spec.next = spec.big + 1n;
          spec.most = settings.most;
        };
    expect: {changes: {/spec/next: 9007199254740994, /spec/most: 9007199254740995}}

  - name: a removal needs allowRemove
    object: *custom
    settings: {script: "function admit({object}) { delete object.spec.gone; object.spec.small = undefined }"}
    expect: {changes: {/spec/gone: null}, dropped: [/spec/small]}

  - name: lists behave as lists
    object: *pod
    settings:
      script: |
        function admit({ object: { spec } }) {
          if (!Array.isArray(spec.containers) || spec.containers.length > 2) return;
          spec.containers.reverse().unshift({ name: "first", image: Object.keys(spec.containers[1]).join("-") });
        }
    expect:
      changes:
        /spec/containers:
          - {name: first, image: image-name-resources}
          - {name: other, image: quay.io/a}
          - {name: app, image: nginx, resources: {limits: {memory: 2G}}}

  - name: nothing survives a request, and the clock and the dice move
    object: *pod
    settings:
      script: |
        let calls = 0;
        function admit({ object }) {
          const isLive = Date.now() > Date.parse("2026-01-01") && Math.random() !== Math.random();
          object.spec.hostname = `${++calls}-${isLive}`;
        }
    expect: {changes: {/spec/hostname: 1-true}}

  - name: deny holds without return, and in an async function
    object: *pod
    settings: {script: "async function admit(r) { await 1; warn('w'); deny('first'); deny('second'); r.object.a = 1 }"}
    expect: {verdict: denied, message: first, warnings: [w]}

  - name: a forgotten await loses no error, and one that is caught is none
    object: *pod
    settings:
      script: |
        const check = async (message) => { await 1; throw new Error(message) };
        function admit() { check("caught").catch(() => {}); check("forgotten") }
    expect: {verdict: failed, message: "line 1 of the script: Error: forgotten"}

  - name: a deletion has only an old object
    object: *pod
    operation: DELETE
    settings: {script: "function admit(r) { deny(`${r.object} ${r.oldObject.metadata.name}`) }"}
    expect: {verdict: denied, message: null web}

  - name: a lookup that is not granted throws
    object: *pod
    settings: {script: "function admit() { try { lookup.list('pods') } catch (error) { deny(error.code) } }"}
    expect: {verdict: denied, message: notGranted}

  - name: an error has its line
    object: *pod
    settings: {script: "function admit(request) {\n  request.object.a.b;\n}"}
    expect: {verdict: failed, message: "line 2 of the script: TypeError: cannot read property 'b' of undefined"}

  - name: so has any other throw
    object: *pod
    settings: {script: "function admit() {\n\n  throw 'no';\n}"}
    expect: {verdict: failed, message: "line 3 of the script: no"}

  - name: a thrown object shows what it holds
    object: *pod
    settings: {script: "function admit() { throw {message: 'no'} }"}
    expect: {verdict: failed, message: '{"message":"no"}'}

  - name: a get that leaves out the namespace throws, and does not pass for an absent object
    object: *pod
    settings: {script: "function admit() { lookup.get('namespaces', 'default') }"}
    expect: {verdict: failed, message: lookup.get takes a resource}

  - name: a large integer keeps its digits in JSON text
    object: *custom
    settings: {script: "const admit = ({object}) => deny(JSON.stringify([object.spec.big]))"}
    expect: {verdict: denied, message: "[9007199254740993]"}

  - name: returning false does not allow
    object: *pod
    settings: {script: "const admit = () => false"}
    expect: {verdict: failed, message: admit returned false}

  - name: what JSON cannot hold is refused
    object: *pod
    settings: {script: "function admit({object}) { object.spec.priority = 0 / 0 }"}
    expect: {verdict: failed, message: cannot store NaN}

  - name: so is text that is cut inside a character
    object: *pod
    settings: {script: "function admit({object}) { object.spec.hostname = '\\u{1F600}'[0] }"}
    expect: {verdict: failed, message: half of a surrogate pair}

  - name: so is a cycle
    object: *pod
    settings: {script: "function admit({object}) { object.spec.self = object }"}
    expect: {verdict: failed, message: holds itself}

  - name: a loop is stopped
    object: *pod
    settings: {script: "function admit() { for (;;) try { for (;;); } catch {} }"}
    expect: {verdict: failed, message: timeout}

  - name: recursion is stopped
    object: *pod
    settings: {script: "function admit() { admit() }"}
    expect: {verdict: failed, message: RangeError}

  - name: recursion inside the engine is stopped
    object: *pod
    settings: {script: "function admit() { JSON.parse('['.repeat(1e6)) }"}
    expect: {verdict: failed, message: stack}

  - name: memory is bounded
    object: *pod
    settings: {script: "function admit() { for (const all = []; ; ) all.push(new ArrayBuffer(1e6)) }"}
    expect: {verdict: failed, message: limits.memory}
