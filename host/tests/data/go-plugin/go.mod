module example.com/zone-label

go 1.24
