;; Uses every import and export of ABI version 1. Later releases must run it unchanged.
;; It answers with its settings, which it keeps from `configure`, unless the node `n1` is missing.
(module
  (import "wadmit_v1" "request" (func $request (param i32 i32) (result i32)))
  (import "wadmit_v1" "settings" (func $settings (result i32)))
  (import "wadmit_v1" "lookup" (func $lookup (param i32 i32) (result i32)))
  (import "wadmit_v1" "take" (func $take (param i32 i32)))
  (import "wadmit_v1" "now" (func $now (result i64)))
  (import "wadmit_v1" "respond" (func $respond (param i32 i32)))
  (import "wadmit_v1" "log" (func $log (param i32 i32 i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (memory (export "memory") 1)
  (global $settings_at (mut i32) (i32.const 0))
  (global $settings_len (mut i32) (i32.const 0))
  (data (i32.const 0) "/object/spec/containers/0/image")
  (data (i32.const 64) "{\"resource\":\"nodes\",\"name\":\"n1\"}")
  (data (i32.const 128) "{\"allowed\":false,\"message\":\"no node\",\"code\":422}")
  (data (i32.const 192) "{\"needs\":{\"lookups\":[\"nodes\"]}}")

  (func (export "_initialize") (global.set $settings_at (i32.const 1024)))

  (func (export "wadmit_v1_configure")
    (global.set $settings_len (call $settings))
    (call $take (global.get $settings_at) (i32.const 4096))
    (call $respond (i32.const 192) (i32.const 31)))

  (func (export "wadmit_v1_admit") (local $len i32)
    (if (i64.le_s (call $now) (i64.const 1700000000000)) (then unreachable))
    (if (call $random (i32.const 512) (i32.const 8)) (then unreachable))
    (local.set $len (call $request (i32.const 0) (i32.const 31)))
    (if (i32.eq (local.get $len) (i32.const -1)) (then unreachable))
    (call $take (i32.const 8192) (local.get $len))
    (call $log (i32.const 2) (i32.const 8192) (local.get $len))
    (call $take (i32.const 8192) (call $lookup (i32.const 64) (i32.const 32)))
    ;; The third byte of {"found": is an f.
    (if (i32.eq (i32.load8_u (i32.const 8194)) (i32.const 102))
      (then (call $respond (global.get $settings_at) (global.get $settings_len)))
      (else (call $respond (i32.const 128) (i32.const 48))))))
