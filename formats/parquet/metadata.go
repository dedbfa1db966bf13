package parquet

// The parts of Parquet's metadata that are used here.

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
)

type physicalType int32

const (
	boolean physicalType = iota
	int32Type
	int64Type
	int96Type
	float32Type
	float64Type
	byteArray
	fixedBytes
)

type repetition int32

const (
	required repetition = iota
	optional
	repeated
)

type encoding int32

const (
	plain           encoding = 0
	plainDictionary encoding = 2
	runLength       encoding = 3
	deltaPacked     encoding = 5
	deltaLengths    encoding = 6
	deltaPrefixes   encoding = 7
	rleDictionary   encoding = 8
	byteStreamSplit encoding = 9
)

type pageKind int32

const (
	dataPage       pageKind = 0
	dictionaryPage pageKind = 2
	dataPageV2     pageKind = 3
)

// convertedType is the older form of a logicalType. Writers give both.
type convertedType int32

const (
	convertedUTF8 convertedType = iota
	convertedMap
	convertedMapKeyValue
	convertedList
	convertedEnum
	convertedDecimal
	convertedDate
	convertedTimeMillis
	convertedTimeMicros
	convertedTimestampMillis
	convertedTimestampMicros
	convertedUint8               // and then 16, 32 and 64 bits
	convertedInt8  convertedType = 15
	convertedJSON  convertedType = 19
	convertedSpan  convertedType = 21 // INTERVAL
)

type footer struct {
	Version   int32           `thrift:"1"`
	Schema    []schemaElement `thrift:"2"`
	Rows      int64           `thrift:"3"`
	RowGroups []rowGroup      `thrift:"4"`
	Notes     []keyValue      `thrift:"5"`
	CreatedBy *string         `thrift:"6"`
	Orders    []columnOrder   `thrift:"7"`
}

type marker struct{}

type keyValue struct {
	Key   string  `thrift:"1"`
	Value *string `thrift:"2"`
}

type columnOrder struct {
	ByType *marker `thrift:"1"`
}

type schemaElement struct {
	Physical   *physicalType  `thrift:"1"`
	Length     *int32         `thrift:"2"`
	Repetition *repetition    `thrift:"3"`
	Name       string         `thrift:"4"`
	Children   *int32         `thrift:"5"`
	Converted  *convertedType `thrift:"6"`
	Scale      *int32         `thrift:"7"`
	Precision  *int32         `thrift:"8"`
	Logical    *logicalType   `thrift:"10"`
}

// logicalType has one field set, or none for a type that is newer than this list.
type logicalType struct {
	String    *marker      `thrift:"1"`
	Map       *marker      `thrift:"2"`
	List      *marker      `thrift:"3"`
	Enum      *marker      `thrift:"4"`
	Decimal   *decimalType `thrift:"5"`
	Date      *marker      `thrift:"6"`
	Time      *timeType    `thrift:"7"`
	Timestamp *timeType    `thrift:"8"`
	Integer   *integerType `thrift:"10"`
	JSON      *marker      `thrift:"12"`
	UUID      *marker      `thrift:"14"`
	Float16   *marker      `thrift:"15"`
}

type decimalType struct {
	Scale     int32 `thrift:"1"`
	Precision int32 `thrift:"2"`
}

type timeType struct {
	UTC  bool     `thrift:"1"`
	Unit timeUnit `thrift:"2"`
}

type timeUnit struct {
	Millis *marker `thrift:"1"`
	Micros *marker `thrift:"2"`
	Nanos  *marker `thrift:"3"`
}

type integerType struct {
	Bits   int8 `thrift:"1"`
	Signed bool `thrift:"2"`
}

type rowGroup struct {
	Columns []columnChunk `thrift:"1"`
	Size    int64         `thrift:"2"`
	Rows    int64         `thrift:"3"`
}

type columnChunk struct {
	OtherFile *string    `thrift:"1"`
	Offset    *int64     `thrift:"2"`
	Meta      *chunkMeta `thrift:"3"`
	Crypto    *marker    `thrift:"8"`
}

type chunkMeta struct {
	Physical         physicalType `thrift:"1"`
	Encodings        []encoding   `thrift:"2"`
	Path             []string     `thrift:"3"`
	Codec            codec        `thrift:"4"`
	Entries          int64        `thrift:"5"`
	Size             int64        `thrift:"6"`
	StoredSize       int64        `thrift:"7"`
	DataOffset       int64        `thrift:"9"`
	DictionaryOffset *int64       `thrift:"11"`
	Statistics       *statistics  `thrift:"12"`
}

type statistics struct {
	// SignedMax and SignedMin are the old bounds, which compare every type as signed.
	SignedMax *string `thrift:"1"`
	SignedMin *string `thrift:"2"`
	Nulls     *int64  `thrift:"3"`
	Max       *string `thrift:"5"`
	Min       *string `thrift:"6"`
}

type pageHeader struct {
	Kind       pageKind          `thrift:"1"`
	Size       int32             `thrift:"2"`
	StoredSize int32             `thrift:"3"`
	CRC        *int32            `thrift:"4"`
	Data       *dataHeader       `thrift:"5"`
	Dictionary *dictionaryHeader `thrift:"7"`
	DataV2     *dataHeaderV2     `thrift:"8"`
}

type dataHeader struct {
	Entries     int32    `thrift:"1"`
	Encoding    encoding `thrift:"2"`
	DefEncoding encoding `thrift:"3"`
	RepEncoding encoding `thrift:"4"`
}

type dictionaryHeader struct {
	Entries  int32    `thrift:"1"`
	Encoding encoding `thrift:"2"`
}

type dataHeaderV2 struct {
	Entries    int32    `thrift:"1"`
	Encoding   encoding `thrift:"4"`
	DefSize    int32    `thrift:"5"`
	RepSize    int32    `thrift:"6"`
	Compressed *bool    `thrift:"7"`
}

// start returns where a chunk's first page lies. Some writers give 0 for an offset that does not apply.
func (m *chunkMeta) start() int64 {
	if at := orZero(m.DictionaryOffset); at > 0 && (at < m.DataOffset || m.DataOffset == 0) {
		return at
	}
	return m.DataOffset
}

// digits returns how many decimal digits of a second the unit has.
func (u timeUnit) digits() int {
	switch {
	case u.Millis != nil:
		return 3
	case u.Micros != nil:
		return 6
	}
	return 9
}

// logical returns an element's annotation, in whichever form it has one.
func (e *schemaElement) logical() logicalType {
	if e.Logical != nil {
		return *e.Logical
	}
	if e.Converted == nil {
		return logicalType{}
	}
	set := &marker{}
	switch c := *e.Converted; {
	case c == convertedUTF8:
		return logicalType{String: set}
	case c == convertedMap, c == convertedMapKeyValue:
		return logicalType{Map: set}
	case c == convertedList:
		return logicalType{List: set}
	case c == convertedEnum:
		return logicalType{Enum: set}
	case c == convertedDecimal:
		return logicalType{Decimal: &decimalType{orZero(e.Scale), orZero(e.Precision)}}
	case c == convertedDate:
		return logicalType{Date: set}
	case c == convertedTimeMillis:
		return logicalType{Time: &timeType{true, timeUnit{Millis: set}}}
	case c == convertedTimeMicros:
		return logicalType{Time: &timeType{true, timeUnit{Micros: set}}}
	case c == convertedTimestampMillis:
		return logicalType{Timestamp: &timeType{true, timeUnit{Millis: set}}}
	case c == convertedTimestampMicros:
		return logicalType{Timestamp: &timeType{true, timeUnit{Micros: set}}}
	case c >= convertedUint8 && c < convertedJSON:
		return logicalType{Integer: &integerType{8 << ((c - convertedUint8) % 4), c >= convertedInt8}}
	case c == convertedJSON:
		return logicalType{JSON: set}
	}
	return logicalType{}
}

// width returns the bytes of a leaf's value in the plain encoding, or 0 for a boolean or a byte array.
func (e *schemaElement) width() int {
	switch *e.Physical {
	case int32Type, float32Type:
		return 4
	case int64Type, float64Type:
		return 8
	case int96Type:
		return 12
	case fixedBytes:
		return int(orZero(e.Length))
	}
	return 0
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
