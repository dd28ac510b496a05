;; A module that describes itself. Each layout's digest for it is in described-v1-digests.txt.
(module
  (memory (export "memory") 1)
  (func (export "wadmit_v1_admit"))
  (@custom "wadmit.name" "described")
  (@custom "wadmit.version" "1.2.3")
  (@custom "wadmit.description" "Allows everything")
  (@custom "wadmit.settings-schema" "{\"type\": \"object\"}"))
