package main

import (
	"encoding/json"
	"unsafe"
)

//go:wasmimport wadmit_v1 request
func selectRequest(pointer string) int32

//go:wasmimport wadmit_v1 settings
func selectSettings() int32

//go:wasmimport wadmit_v1 lookup
func selectLookup(query string) int32

//go:wasmimport wadmit_v1 take
func hostTake(buffer *byte, capacity int32)

//go:wasmimport wadmit_v1 respond
func hostRespond(answer string)

//go:wasmimport wadmit_v1 log
func hostLog(level int32, text string)

const levelInfo = 2

// take decodes what the host has just selected, which is length bytes long. If nothing was
// selected, it leaves into as it is.
func take(length int32, into any) {
	if length < 0 {
		return
	}
	buffer := make([]byte, length)
	hostTake(unsafe.SliceData(buffer), length)
	if err := json.Unmarshal(buffer, into); err != nil {
		panic(err)
	}
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
