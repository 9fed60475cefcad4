<?xml version='1.0' encoding='utf-8'?>
<q:quakeml xmlns="http://quakeml.org/xmlns/bed/1.2" xmlns:q="http://quakeml.org/xmlns/quakeml/1.2">
  <eventParameters publicID="smi:local/4d7326a8-d0b7-404c-b711-62da6bc3671f">
    <event publicID="smi:local/xx1">
      <origin publicID="smi:local/7f644391-c029-463b-8004-4989df6d5ba9">
        <time>
          <value>2020-03-22T05:24:03.000000Z</value>
        </time>
        <latitude>
          <value>38.1</value>
        </latitude>
        <longitude>
          <value>-122.0</value>
        </longitude>
        <depth>
          <value>9000.0</value>
        </depth>
      </origin>
      <magnitude publicID="smi:local/40a58681-bba8-4f19-8695-9c979c37fc62">
        <mag>
          <value>4.5</value>
        </mag>
        <type>Mw</type>
      </magnitude>
    </event>
  </eventParameters>
</q:quakeml>
