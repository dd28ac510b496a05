package main

import "unsafe"

//go:wasmimport wapc __guest_request
func guestRequest(operation, payload unsafe.Pointer)

//go:wasmimport wapc __guest_response
func guestResponse(text string)

//go:wasmimport wapc __guest_error
func guestError(text string)

//go:wasmexport __guest_call
func guestCall(operationLen, payloadLen int32) int32 {
	operation, payload := make([]byte, operationLen), make([]byte, payloadLen)
	guestRequest(unsafe.Pointer(unsafe.SliceData(operation)), unsafe.Pointer(unsafe.SliceData(payload)))
	response, err := handle(string(operation), payload)
	if err != nil {
		guestError(err.Error())
		return 0
	}
	guestResponse(string(response))
	return 1
}

func main() {}
