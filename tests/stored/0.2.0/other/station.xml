<?xml version='1.0' encoding='UTF-8'?>
<FDSNStationXML xmlns="http://www.fdsn.org/xml/station/1" schemaVersion="1.2">
  <Source>ObsPy 1.5.2</Source>
  <Module>ObsPy 1.5.2</Module>
  <ModuleURI>https://www.obspy.org</ModuleURI>
  <Created>2027-01-02T09:41:25.296865Z</Created>
  <Network code="XX">
    <Station code="DEF">
      <Latitude unit="DEGREES">38.0</Latitude>
      <Longitude unit="DEGREES">-122.0</Longitude>
      <Elevation unit="METERS">50.0</Elevation>
      <Site>
        <Name></Name>
      </Site>
      <Channel code="HNE" locationCode="">
        <Latitude unit="DEGREES">38.0</Latitude>
        <Longitude unit="DEGREES">-122.0</Longitude>
        <Elevation unit="METERS">50.0</Elevation>
        <Depth unit="METERS">2.0</Depth>
        <Azimuth unit="DEGREES">90.0</Azimuth>
        <Dip unit="DEGREES">0.0</Dip>
        <Response>
          <InstrumentSensitivity>
            <Value>100000.0</Value>
            <Frequency>10.0</Frequency>
            <InputUnits>
              <Name>M/S**2</Name>
            </InputUnits>
            <OutputUnits>
              <Name>COUNTS</Name>
            </OutputUnits>
          </InstrumentSensitivity>
          <Stage number="1">
            <PolesZeros>
              <InputUnits>
                <Name>M/S**2</Name>
              </InputUnits>
              <OutputUnits>
                <Name>COUNTS</Name>
              </OutputUnits>
              <PzTransferFunctionType>LAPLACE (RADIANS/SECOND)</PzTransferFunctionType>
              <NormalizationFactor>306.5091218225581</NormalizationFactor>
              <NormalizationFrequency unit="HERTZ">10.0</NormalizationFrequency>
              <Pole number="0">
                <Real>-300.0</Real>
                <Imaginary>0.0</Imaginary>
              </Pole>
            </PolesZeros>
            <StageGain>
              <Value>100000.0</Value>
              <Frequency>10.0</Frequency>
            </StageGain>
          </Stage>
        </Response>
      </Channel>
      <Channel code="HNN" locationCode="">
        <Latitude unit="DEGREES">38.0</Latitude>
        <Longitude unit="DEGREES">-122.0</Longitude>
        <Elevation unit="METERS">50.0</Elevation>
        <Depth unit="METERS">2.0</Depth>
        <Azimuth unit="DEGREES">0.0</Azimuth>
        <Dip unit="DEGREES">0.0</Dip>
        <Response>
          <InstrumentSensitivity>
            <Value>100000.0</Value>
            <Frequency>10.0</Frequency>
            <InputUnits>
              <Name>M/S**2</Name>
            </InputUnits>
            <OutputUnits>
              <Name>COUNTS</Name>
            </OutputUnits>
          </InstrumentSensitivity>
          <Stage number="1">
            <PolesZeros>
              <InputUnits>
                <Name>M/S**2</Name>
              </InputUnits>
              <OutputUnits>
                <Name>COUNTS</Name>
              </OutputUnits>
              <PzTransferFunctionType>LAPLACE (RADIANS/SECOND)</PzTransferFunctionType>
              <NormalizationFactor>306.5091218225581</NormalizationFactor>
              <NormalizationFrequency unit="HERTZ">10.0</NormalizationFrequency>
              <Pole number="0">
                <Real>-300.0</Real>
                <Imaginary>0.0</Imaginary>
              </Pole>
            </PolesZeros>
            <StageGain>
              <Value>100000.0</Value>
              <Frequency>10.0</Frequency>
            </StageGain>
          </Stage>
        </Response>
      </Channel>
      <Channel code="HNZ" locationCode="">
        <Latitude unit="DEGREES">38.0</Latitude>
        <Longitude unit="DEGREES">-122.0</Longitude>
        <Elevation unit="METERS">50.0</Elevation>
        <Depth unit="METERS">2.0</Depth>
        <Azimuth unit="DEGREES">0.0</Azimuth>
        <Dip unit="DEGREES">-90.0</Dip>
        <Response>
          <InstrumentSensitivity>
            <Value>100000.0</Value>
            <Frequency>10.0</Frequency>
            <InputUnits>
              <Name>M/S**2</Name>
            </InputUnits>
            <OutputUnits>
              <Name>COUNTS</Name>
            </OutputUnits>
          </InstrumentSensitivity>
          <Stage number="1">
            <PolesZeros>
              <InputUnits>
                <Name>M/S**2</Name>
              </InputUnits>
              <OutputUnits>
                <Name>COUNTS</Name>
              </OutputUnits>
              <PzTransferFunctionType>LAPLACE (RADIANS/SECOND)</PzTransferFunctionType>
              <NormalizationFactor>306.5091218225581</NormalizationFactor>
              <NormalizationFrequency unit="HERTZ">10.0</NormalizationFrequency>
              <Pole number="0">
                <Real>-300.0</Real>
                <Imaginary>0.0</Imaginary>
              </Pole>
            </PolesZeros>
            <StageGain>
              <Value>100000.0</Value>
              <Frequency>10.0</Frequency>
            </StageGain>
          </Stage>
        </Response>
      </Channel>
    </Station>
  </Network>
</FDSNStationXML>
