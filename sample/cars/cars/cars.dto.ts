import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsBoolean, IsEnum, IsInt, IsOptional, IsString, Length, Max, Min } from 'class-validator';

export enum Fuel {
  Petrol = 'petrol',
  Diesel = 'diesel',
  Hybrid = 'hybrid',
  Electric = 'electric',
}

export class AddCarDto {
  @IsString()
  @Length(1, 40)
  brand!: string;

  @IsString()
  @Length(1, 40)
  model!: string;

  @IsInt()
  @Min(1900)
  @Max(2100)
  year!: number;

  @IsEnum(Fuel)
  fuel!: Fuel;

  @ApiProperty({ description: 'The asking price, in whole euros.' })
  @IsInt()
  @Min(0)
  price!: number;
}

export class CarDto extends AddCarDto {
  @IsInt()
  id!: number;

  @ApiProperty({ description: 'The user who added the car.' })
  @IsString()
  addedBy!: string;
}

export class SearchCarsDto {
  @ApiPropertyOptional({ description: 'In any letter case, such as "Volvo".' })
  @IsOptional()
  @IsString()
  brand?: string;

  @IsOptional()
  @IsEnum(Fuel)
  fuel?: Fuel;

  @ApiPropertyOptional({ description: 'In whole euros.' })
  @IsOptional()
  @Type(() => Number)
  @IsInt()
  @Min(0)
  maxPrice?: number;

  @Type(() => Number)
  @IsInt()
  @Min(1)
  @Max(100)
  limit: number = 20;
}

export class CarIdDto {
  @ApiProperty({ description: 'The id that search_cars gives.' })
  @Type(() => Number)
  @IsInt()
  id!: number;
}

export class DiscountCarDto extends CarIdDto {
  @IsInt()
  @Min(1)
  @Max(50)
  percent!: number;
}

export class ConfirmRemovalDto {
  @ApiProperty({ description: 'Remove the car for good.' })
  @IsBoolean()
  confirmed!: boolean;
}
