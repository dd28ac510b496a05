//! The fixed bounds on what a request or a plugin can make the host do.
//!
//! `docs/limits.md` lists them for operators.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// A request body. Real reviews reach 25 MB: the API server sends two objects and escapes `<`.
pub const BODY_BYTES: usize = 32 * MIB;

/// Keys and values in a request body, which bound its index. Two objects of 3 MiB have fewer.
pub const BODY_VALUES: usize = 4_000_000;

/// Levels of nesting in any JSON document. Custom resources 300 deep do reach webhooks.
pub const NESTING: usize = 1_000;

/// The stack of every thread that walks JSON, sized for recursion [`NESTING`] levels deep.
pub const THREAD_STACK_BYTES: usize = 32 * MIB;

/// A plugin's answer. The API server takes no object above 3 MiB; escaping can double that.
pub const ANSWER_BYTES: usize = 8 * MIB;

/// Levels of nesting in a patched object: it must still fit in a review for the next webhook.
pub const OBJECT_NESTING: usize = NESTING - 2;

/// Operations in a plugin's patch.
pub const PATCH_OPERATIONS: usize = 200_000;

/// Keys and values in an object, its patch and what that copies. It bounds the guard's memory.
pub const PATCH_VALUES: usize = 2_000_000;

/// What a patch may copy or move deeper in all, beyond the size of its object.
pub const PATCH_COPY_BYTES: usize = 256 * KIB;

/// The patch that is sent for a plugin, and also the paths of its dropped removals together.
pub const SENT_PATCH_BYTES: usize = 16 * MIB;

/// Kubernetes waits no longer for any webhook.
pub const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);

/// The `limits.memory` that a config may ask for.
pub const PLUGIN_MEMORY_BYTES: usize = 1024 * MIB;

/// One lookup's answer.
pub const LOOKUP_ANSWER_BYTES: usize = 4 * MIB;

/// The memory that a YAML file's anchors and aliases may expand to.
pub const ALIAS_BYTES: usize = 64 * MIB;

/// The same for a team's file.
pub const TEAM_ALIAS_BYTES: usize = 4 * MIB;

/// One team's files together, as text and also with their aliases expanded.
pub const TEAM_BYTES: usize = 256 * KIB;
pub const TEAM_FILES: usize = 64;

/// What one team's files may hold. All teams share the room in a Lease and a webhook configuration.
pub const TEAM_WEBHOOKS: usize = 64;
pub const TEAM_PLUGINS: usize = 128;
pub const TEAM_CONDITIONS: usize = 256;
/// A rule has one target for each combination of its groups, versions and resources.
pub const TEAM_RULE_TARGETS: usize = 4096;
pub const TEAM_WATCHES: usize = 256;
pub const TEAM_PATH_BYTES: usize = 128;

/// Lookups in one call of a plugin.
pub const LOOKUPS_PER_CALL: usize = 64;

/// One lookup's query.
pub const LOOKUP_QUERY_BYTES: usize = 16 * KIB;

/// What a plugin may log in one call, standard output and error included.
pub const LOG_BYTES: usize = 64 * KIB;
pub const LOG_LINES: usize = 256;

/// A plugin's text in one line of the server's log, whose buffer is bounded in lines.
pub const LOG_LINE_BYTES: usize = 4 * KIB;

/// A module's file, and the module after decompression.
pub const MODULE_BYTES: usize = 64 * MIB;

/// Compiled code in the cache's folder.
pub const CACHED_CODE_BYTES: usize = 1024 * MIB;

/// Pulled modules and their signatures in the cache's folder.
pub const CACHED_PULL_BYTES: usize = 512 * MIB;

/// All of a plugin's `settingsFiles`. A ConfigMap holds no more.
pub const SETTINGS_FILES_BYTES: usize = MIB;

/// Calls of one plugin that run at once. Each holds an instance.
pub const CALLS_IN_FLIGHT: usize = 32;

/// Calls of one plugin that wait for one of those to end.
pub const CALLS_QUEUED: usize = 256;

/// Instances that the enforcing plugins of all paths share.
pub const SHARED_INSTANCES: usize = 256;

/// Instances that a path may have besides, whatever other paths take.
pub const PATH_INSTANCES: usize = 2;

/// Paths that can use all of their [`PATH_INSTANCES`] at the same time.
pub const RESERVED_PATHS: usize = 256;

/// What `serve` stays under if neither a flag nor its cgroup says.
pub const DEFAULT_MEMORY_LIMIT: usize = 1024 * MIB;

/// The lowest `--memory-limit`. Below it, compiling the smallest plugin would not fit.
pub const LEAST_MEMORY_LIMIT: usize = 64 * MIB;

/// Requests that wait for a shadow plugin after they have been answered.
pub const SHADOW_BUFFERED_BYTES: usize = 64 * MIB;

/// JSON above this size takes long enough to read that the threads serving I/O leave it to others.
pub const LARGE_BYTES: usize = 512 * KIB;

/// All watch caches together. Any one of them may take half.
pub const LOOKUP_CACHE_BYTES: usize = 128 * MIB;

/// A denial's message. A longer one is cut, never refused: the denial must stand.
pub const DENIAL_BYTES: usize = 128 * KIB;

/// Open connections to the webhook port. One more closes the one that has been idle longest.
pub const CONNECTIONS: usize = 1024;

/// One API group version's OpenAPI document, while it is being read.
pub const SCHEMA_DOCUMENT_BYTES: usize = 32 * MIB;

/// All schemas that are kept, in their compact form.
pub const SCHEMA_BYTES: usize = 32 * MIB;
