//! The placeholders that stand for what a script has not read yet.

use std::cell::RefCell;

use rquickjs::{Ctx, Object, Persistent, Result, Value};

#[derive(Clone, Copy)]
pub enum Unread {
    Text(&'static str),
    /// A key of the AdmissionRequest, which the host still has.
    InRequest(&'static str),
}

thread_local! {
    /// A placeholder holds an index into this.
    static UNREAD: RefCell<Vec<Unread>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone)]
pub struct Json<'js> {
    /// The handler of the proxies that keep placeholders from the script. `prelude.js` fills it in.
    pub traps: Object<'js>,
    /// The prototype of placeholders.
    pub unread: Object<'js>,
}

impl<'js> Json<'js> {
    pub fn new(ctx: &Ctx<'js>) -> Result<Self> {
        Ok(Self { traps: Object::new(ctx.clone())?, unread: Object::new(ctx.clone())? })
    }

    pub fn save(self) -> [Persistent<Object<'static>>; 2] {
        let ctx = self.ctx().clone();
        [self.traps, self.unread].map(|object| Persistent::save(&ctx, object))
    }

    pub fn restore(ctx: &Ctx<'js>, saved: &[Persistent<Object<'static>>; 2]) -> Result<Self> {
        Ok(Self { traps: saved[0].clone().restore(ctx)?, unread: saved[1].clone().restore(ctx)? })
    }

    pub(super) fn ctx(&self) -> &Ctx<'js> {
        self.traps.ctx()
    }

    pub fn unread_in_request(&self, key: &'static str) -> Result<Value<'js>> {
        self.placeholder(Unread::InRequest(key))
    }

    pub(super) fn placeholder(&self, source: Unread) -> Result<Value<'js>> {
        let placeholder = Object::new_proto(self.ctx().clone(), Some(&self.unread))?;
        let index = UNREAD.with_borrow_mut(|all| {
            all.push(source);
            all.len() - 1
        });
        placeholder.set(0, index)?;
        Ok(placeholder.into_value())
    }

    /// `None` for any value but a placeholder.
    pub fn source(&self, value: &Value<'js>) -> Result<Option<Unread>> {
        match value.as_object().filter(|it| it.get_prototype().as_ref() == Some(&self.unread)) {
            Some(it) => {
                it.get(0).map(|index: usize| UNREAD.with_borrow(|all| all.get(index).copied()))
            }
            None => Ok(None),
        }
    }
}
