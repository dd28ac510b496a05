//! Loading a script, and calling it.

use rquickjs::{Context, Ctx, Function, Object, Persistent, Runtime, Value, context::EvalOptions};
use serde::Deserialize;
use serde_json::{Map, value::RawValue};
use wadmit_sdk::{Operation, Request, allow, deny_with_code};

use crate::{
    globals,
    json::Json,
    promises,
    thrown::{FILE, Thrown},
};

/// What `build.rs` links, less room for what the engine calls at that depth.
const STACK_BYTES: usize = 256 << 10;

const REQUEST_KEYS: [&str; 15] = [
    "uid",
    "kind",
    "resource",
    "subResource",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "name",
    "namespace",
    "operation",
    "userInfo",
    "object",
    "oldObject",
    "dryRun",
    "options",
];

/// A script whose top level has run.
#[derive(Deserialize)]
#[serde(try_from = "Map<String, serde_json::Value>")]
pub struct Script {
    context: Context,
    /// Calls `admit` with the request and the settings.
    call: Persistent<Function<'static>>,
    /// What the script's `request` is a proxy of.
    request: Persistent<Object<'static>>,
    json: [Persistent<Object<'static>>; 2],
}

impl TryFrom<Map<String, serde_json::Value>> for Script {
    type Error = Thrown;

    fn try_from(mut settings: Map<String, serde_json::Value>) -> Result<Self, Thrown> {
        let Some(serde_json::Value::String(source)) = settings.remove("script") else {
            return Err(Thrown::new(
                "`script` must be the text of a script, or be in `settingsFiles`",
            ));
        };
        let settings = serde_json::Value::from(settings).to_string();
        let runtime = Runtime::new()?;
        runtime.set_max_stack_size(STACK_BYTES);
        promises::track(&runtime);
        let context = Context::full(&runtime)?;
        let script = context.with(|ctx| {
            let loaded = Self::load(&context, &ctx, source, settings.leak());
            loaded.map_err(|error| Thrown::of(&ctx, error))
        })?;
        // A collection that was due in the snapshot would be paid for by every request.
        runtime.run_gc();
        runtime.set_gc_threshold(runtime.memory_usage().malloc_size as usize * 2);
        Ok(script)
    }
}

impl Script {
    fn load(
        context: &Context,
        ctx: &Ctx<'_>,
        source: String,
        settings: &'static str,
    ) -> rquickjs::Result<Self> {
        let json = Json::new(ctx)?;
        let bind = globals::define(ctx, &json)?;
        let mut options = EvalOptions::default();
        (options.strict, options.filename) = (false, Some(FILE.into()));
        ctx.eval_with_options::<(), _>(source, options)?;
        promises::settle(ctx)?;

        let request = Object::new(ctx.clone())?;
        for key in REQUEST_KEYS {
            request.set(key, json.unread_in_request(key)?)?;
        }
        let call: Function = bind.call((request.clone(), json.read_whole(settings)?))?;
        Ok(Self {
            context: context.clone(),
            call: Persistent::save(ctx, call),
            request: Persistent::save(ctx, request),
            json: json.save(),
        })
    }

    pub fn admit(&self, request: &Request) -> wadmit_sdk::Result {
        let (edited, denial) = globals::with_request(request, || {
            self.context
                .with(|ctx| self.run(&ctx, request).map_err(|error| Thrown::of(&ctx, error)))
        });
        if let Some((code, message)) = denial {
            return deny_with_code(code, message);
        }
        if let Some(object) = edited? {
            request.object().set(RawValue::from_string(object)?)?;
        }
        allow()
    }

    /// Gives the object's JSON, if the script may have changed it.
    fn run(&self, ctx: &Ctx<'_>, request: &Request) -> rquickjs::Result<Option<String>> {
        let returned: Value = self.call.clone().restore(ctx)?.call(())?;
        promises::settle(ctx)?;
        if let Some(promise) = returned.into_promise() {
            promise.finish::<()>()?;
        }
        if !matches!(request.operation(), Operation::Create | Operation::Update) {
            return Ok(None);
        }
        let object = self.request.clone().restore(ctx)?.get("object")?;
        Json::restore(ctx, &self.json)?.write_object(object)
    }
}
