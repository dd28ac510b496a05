module example.com/frozen

go 1.24

require wadmit.dev/wadmit v0.0.0

replace wadmit.dev/wadmit => ../../../../../sdk/go
