module go-policy

go 1.24
