package sdkexport

// These are the field numbers of OTLP's messages, each named for its message
// and field. All signals number the messages around their items alike.
const (
	requestResources                         = 1
	groupShared, groupList, groupSchemaURL   = 1, 2, 3
	resourceAttributes                       = 1
	scopeName, scopeVersion, scopeAttributes = 1, 2, 3

	pairKey, pairValue                            = 1, 2
	stringValue, boolValue, intValue, doubleValue = 1, 2, 3, 4
	arrayValue, kvlistValue, bytesValue           = 5, 6, 7
	listValues                                    = 1

	// A link begins with the same three fields as a span.
	spanTraceID, spanSpanID, spanTraceState              = 1, 2, 3
	spanParentID, spanName, spanKind, spanStart, spanEnd = 4, 5, 6, 7, 8
	spanAttributes, spanDroppedAttributes                = 9, 10
	spanEvents, spanDroppedEvents                        = 11, 12
	spanLinks, spanDroppedLinks, spanStatus, spanFlags   = 13, 14, 15, 16
	eventTime, eventName, eventAttributes, eventDropped  = 1, 2, 3, 4
	linkAttributes, linkDropped, linkFlags               = 4, 5, 6
	statusMessage, statusCode                            = 2, 3

	logTime, logSeverity, logSeverityText, logBody       = 1, 2, 3, 5
	logAttributes, logDroppedAttributes, logFlags        = 6, 7, 8
	logTraceID, logSpanID, logObservedTime, logEventName = 9, 10, 11, 12

	metricName, metricDescription, metricUnit  = 1, 2, 3
	metricGauge, metricSum, metricHistogram    = 5, 7, 9
	metricExponential, metricSummary           = 10, 11
	dataPoints, dataTemporality, dataMonotonic = 1, 2, 3

	// Every kind of point that has one of these four fields gives it this number.
	pointStart, pointTime, pointCount, pointSum                    = 2, 3, 4, 5
	numberAsDouble, numberExemplars, numberAsInt, numberAttributes = 4, 5, 6, 7
	histogramCounts, histogramBounds, histogramExemplars           = 6, 7, 8
	histogramAttributes, histogramMin, histogramMax                = 9, 11, 12
	exponentialAttributes, exponentialScale, exponentialZeroCount  = 1, 6, 7
	exponentialPositive, exponentialNegative, exponentialExemplars = 8, 9, 11
	exponentialMin, exponentialMax, exponentialZeroThreshold       = 12, 13, 14
	bucketsOffset, bucketsCounts                                   = 1, 2
	summaryQuantiles, summaryAttributes                            = 6, 7
	quantileRank, quantileValue                                    = 1, 2
	exemplarTime, exemplarAsDouble, exemplarSpanID                 = 2, 3, 4
	exemplarTraceID, exemplarAsInt, exemplarAttributes             = 5, 6, 7
)
