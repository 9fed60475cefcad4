<?xml version='1.0' encoding='utf-8'?>
<q:quakeml xmlns="http://quakeml.org/xmlns/bed/1.2" xmlns:q="http://quakeml.org/xmlns/quakeml/1.2">
  <eventParameters publicID="smi:local/73f15115-007e-4211-99a0-ce49c2aad907">
    <event publicID="smi:local/xx1">
      <origin publicID="smi:local/46ea328f-4c8c-432f-a8a1-d470f9a965cf">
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
      <magnitude publicID="smi:local/3f62ec49-ab12-467b-b3aa-4416e7d6e96b">
        <mag>
          <value>4.5</value>
        </mag>
        <type>Mw</type>
      </magnitude>
    </event>
  </eventParameters>
</q:quakeml>
